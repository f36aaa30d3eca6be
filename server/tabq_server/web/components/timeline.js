// A run's policy under a slider over its snapshots.

import { remember } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { oneAtATime, pause } from "../pacing.js";
import { button, later, reporting } from "../widgets.js";
import { policyView } from "./policy.js";

const FRAME_MILLISECONDS = 160;

/**
 * @param {tabq.Run} run
 * @param {tabq.World} world
 * @param {tabq.Snapshot[]} snapshots
 * @param {number} episode Where it opens. By default, at the table that the run answers with.
 * @param {(episode: number) => void} onShow Gets each episode that is shown.
 */
export function timeline(run, world, snapshots, episode, onShow) {
  const last = snapshots.length - 1;
  const asked = snapshots.findIndex((snapshot) => snapshot.episode === episode);
  const best = snapshots.findIndex((snapshot) => snapshot.is_best);
  const slider = h("input.grow", {
    type: "range",
    max: last,
    value: [asked, best, last].find((place) => place >= 0),
    "aria-label": "Snapshot",
    oninput: moved,
  });
  const label = h("output.episode");
  const trouble = h("div.outlet");
  const play = button("Play", playOrPause);
  const view = policyView(world, `run-${run.id}`, h("div.row", play, slider, label, trouble));
  /** @type {symbol | null} Each press of Play gets its own, so that an earlier one stops. */
  let playback = null;

  const show = oneAtATime(() =>
    reporting(trouble, async () => {
      const { episode, is_best } = snapshots[slider.valueAsNumber];
      const moment = is_best ? {} : { episode };
      const fields = { ...moment, omit_cells: world.grid.length > 0 };
      const source = { path: `v1/runs/${run.id}/qtable`, fields };
      const [qTable, evaluation] = await Promise.all([
        get(source.path, source.fields),
        get(`v1/runs/${run.id}/evaluation`, { ...moment, find_mistakes: true }),
      ]);
      view.show(qTable, evaluation, source);
      fill(trouble);
      label.value = `Episode ${number(episode)}${is_best ? ", the best" : ""}`;
      slider.ariaValueText = label.value;
      onShow(episode);
    }),
  );

  function moved() {
    remember({ episode: snapshots[slider.valueAsNumber].episode });
    return show();
  }

  async function playOrPause() {
    playback = playback ? null : Symbol("playback");
    fill(play, playback ? "Pause" : "Play");
    if (!playback) return;
    const ours = playback;
    let place = slider.valueAsNumber < last ? slider.valueAsNumber : 0;
    while (place <= last) {
      slider.valueAsNumber = place;
      await Promise.all([moved(), pause(FRAME_MILLISECONDS)]);
      if (playback !== ours || !slider.isConnected) return;
      place = slider.valueAsNumber + 1; // it may have been dragged meanwhile
    }
    playOrPause();
  }

  return later(() => show().then(() => view.element), "Scoring the policy…");
}
