// How long to train and how many snapshots to keep, where the user doesn't say.

import { roundedUp } from "./chart.js";

const [FEWEST_SNAPSHOTS, MOST_SNAPSHOTS] = [5, 100];
const SNAPSHOT_BYTES = 50e6; // for a whole experiment
const ROW_BYTES = 64;
const MOST_STATES_FOR_A_BUDGET = 1000;

/** Snapshots can be spaced only over a known length. A large world trains until it is optimal. */
export function usualEpisodes({ suggested, state_count, deterministic }) {
  if (suggested.episodes || state_count > MOST_STATES_FOR_A_BUDGET) return suggested.episodes;
  return roundedUp(Math.max(100, state_count * (deterministic ? 3 : 500)));
}

/** 0, for only the first and the last, where the length is unknown or more would take too much. */
export function snapshotInterval(world, episodes, runs) {
  const bytes = runs * (8 * world.state_count * world.actions.length + ROW_BYTES);
  const count = Math.min(MOST_SNAPSHOTS, SNAPSHOT_BYTES / bytes);
  return episodes > 0 && count >= FEWEST_SNAPSHOTS ? Math.ceil(roundedUp(episodes / count)) : 0;
}
