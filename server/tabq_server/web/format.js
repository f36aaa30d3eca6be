// Numbers and names as people read them.

const DASH = "–";

/**
 * @param {number | null} [value]
 * @param {number} digits How many are significant.
 */
export function number(value, digits = 5) {
  if (value === undefined || value === null) return DASH;
  const size = Math.abs(value);
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-4);
  const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  const text = isExtreme
    ? value.toExponential(Math.min(digits - 1, 2)).replace(/\.?0*e\+?/, "e") // 1.50e+15 as 1.5e15
    : rounded.toLocaleString("en", { maximumFractionDigits: 12 });
  return text.replace(/^-/, "−");
}

/** @param {number} [share] */
export const percent = (share) => (share === undefined ? DASH : `${number(100 * share, 4)}%`);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} name */
export const titleOf = (name) => capitalised(name.replaceAll("_", " "));

/** @param {tabq.World} world */
export const worldName = (world) => world.name || `World ${world.id}`;

/** @param {tabq.Experiment} experiment */
export const experimentName = ({ id, name }) => name || `Experiment ${id}`;

/** @param {string} [time] */
export const moment = (time) =>
  time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : DASH;

/** @param {tabq.Settings[string]} [value] */
export function setting(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" ? value : number(value);
}

/**
 * The named settings of a run or a summary's row, such as "sarsa, epsilon 0.1".
 * @param {tabq.Settings} settings
 * @param {string[]} names
 */
export function settingsInBrief(settings, names) {
  /** @param {string} name */
  const brief = (name) =>
    name === "algorithm"
      ? settings[name]
      : `${name.replaceAll("_", " ")} ${setting(settings[name])}`;
  return names
    .filter((name) => name in settings)
    .map(brief)
    .join(", ");
}

/** @param {tabq.World} world */
export function worldFacts(world) {
  const { grid } = world;
  const actions = counted(world.actions.length, "action");
  const limit = `step limit ${number(world.max_steps)}`;
  if (world.simulator) return ["simulator", actions, limit].join(" · ");
  return [
    grid.length ? `${grid.length} × ${grid[0].length} grid` : counted(world.state_count, "state"),
    actions,
    counted(world.goal_count, "goal"),
    world.deterministic ? "deterministic" : "stochastic",
    limit,
  ].join(" · ");
}
