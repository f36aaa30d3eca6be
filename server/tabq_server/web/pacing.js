// Keeps sliders and live views from asking faster than the server answers.

export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** One call at a time: of those made meanwhile, only the last is carried out. */
export function latestOnly(work) {
  let [waiting, busy] = [null, false];
  return async (...values) => {
    waiting = values;
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        [values, waiting] = [waiting, null];
        await work(...values);
      }
    } finally {
      busy = false;
    }
  };
}
