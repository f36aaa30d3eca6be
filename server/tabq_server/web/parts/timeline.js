// A run's policy under a slider over its snapshots.

import { remember } from "../address.js";
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { latestOnly, pause } from "../pacing.js";
import { button, later, reporting } from "../widgets.js";
import { policyView } from "./policy.js";

const FRAME_MILLISECONDS = 160;

/** It opens at `episode`, or else at the end. `onShow` gets each episode that is shown. */
export function timeline(run, world, snapshots, episode, onShow) {
  const last = snapshots.length - 1;
  const asked = snapshots.findIndex((snapshot) => snapshot.episode === episode);
  const slider = h("input.grow", {
    type: "range",
    max: last,
    value: asked < 0 ? last : asked,
    "aria-label": "Snapshot",
    oninput: moved,
  });
  const [label, trouble, play] = [
    h("output.episode"),
    h("div.outlet"),
    button("Play", playOrPause),
  ];
  const view = policyView(world, `run-${run.id}`, h("div.row", play, slider, label, trouble));
  let playing = null;

  const show = latestOnly(() =>
    reporting(trouble, async () => {
      const { episode } = snapshots[slider.value];
      const [qTable, evaluation] = await Promise.all([
        get(`v1/runs/${run.id}/qtable`, { episode, omit_cells: true }),
        get(`v1/runs/${run.id}/evaluation`, { episode, find_mistakes: true }),
      ]);
      view.show(qTable, evaluation);
      fill(trouble);
      slider.ariaValueText = label.value = `Episode ${number(episode)}`;
      onShow(episode);
    }),
  );

  function moved() {
    remember({ episode: snapshots[slider.value].episode });
    return show();
  }

  async function playOrPause() {
    const turn = (playing = playing ? null : Symbol());
    fill(play, playing ? "Pause" : "Play");
    if (!playing) return;
    for (let place = slider.value < last ? Number(slider.value) : 0; place <= last; place++) {
      slider.value = place;
      await Promise.all([moved(), pause(FRAME_MILLISECONDS)]);
      if (playing !== turn || !slider.isConnected) return;
      place = Number(slider.value); // it may have been dragged meanwhile
    }
    playOrPause();
  }

  return later(() => show().then(() => view.element), "Scoring the policy…");
}
