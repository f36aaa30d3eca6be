// How many snapshots to ask for, so that a run's slider has something to show. They don't change
// what is learned.

import { roundedUp } from "../numbers.js";

const FEWEST_SNAPSHOTS = 5;
const MOST_SNAPSHOTS = 100;
const BYTES_FOR_AN_EXPERIMENT = 50e6;
const BYTES_PER_VALUE = 8;
const BYTES_AROUND_A_SNAPSHOT = 64; // its row in the database

/**
 * The episodes between snapshots. It is 0, for only the first and the last, where the length of
 * a run is unknown or more would take too much room.
 * @param {tabq.World} world
 * @param {number} episodes Of a run, or 0 if unknown.
 * @param {number} runs
 */
export function snapshotInterval(world, episodes, runs) {
  if (world.simulator) return 0; // the size of its tables isn't known beforehand
  const tableBytes = BYTES_PER_VALUE * world.state_count * world.actions.length;
  const affordable = BYTES_FOR_AN_EXPERIMENT / (runs * (tableBytes + BYTES_AROUND_A_SNAPSHOT));
  const count = Math.min(MOST_SNAPSHOTS, affordable);
  return episodes > 0 && count >= FEWEST_SNAPSHOTS ? Math.ceil(roundedUp(episodes / count)) : 0;
}
