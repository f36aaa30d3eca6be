// Keeps sliders and live views from asking faster than the server answers.

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/**
 * One call at a time: those made meanwhile come down to one more, once it is done.
 * @param {() => Promise<unknown>} work
 */
export function oneAtATime(work) {
  let isWanted = false;
  let isBusy = false;
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isBusy = false;
    }
  };
}
