// Numbers and names as people read them.

const DASH = "–";
const NAMES_LISTED = 12;
const IN_FULL = new Intl.NumberFormat("en", { maximumFractionDigits: 12 });
const DATE_AND_TIME = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

/**
 * @param {number | null} [value]
 * @param {number} digits How many are significant.
 */
export function number(value, digits = 5) {
  if (value === undefined || value === null) return DASH;
  if (value === 0) return "0"; // and not −0
  const size = Math.abs(value);
  const isExtreme = size >= 1e12 || size < 1e-4;
  const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  const text = isExtreme
    ? value.toExponential(Math.min(digits - 1, 2)).replace(/\.?0*e\+?/, "e") // 1.50e+15 as 1.5e15
    : IN_FULL.format(rounded);
  return text.replace(/^-/, "−");
}

/** A share that falls short of the whole never shows as 100%. @param {number} [share] */
export function percent(share, digits = 4) {
  if (share === undefined) return DASH;
  const text = number(100 * share, digits);
  return text === "100" && share < 1 - 1e-9 ? `>${100 - 10 ** (2 - digits)}%` : `${text}%`;
}

/** Rounded down, so that 100% means done. @param {number} progress */
export const percentDone = (progress) => `${Math.floor(100 * progress)}%`;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} name */
export const titleOf = (name) => capitalised(name.replaceAll("_", " "));

/** @param {tabq.World} world */
export const worldName = (world) => world.name || `World ${world.id}`;

/** @param {tabq.Experiment} experiment */
export const experimentName = ({ id, name }) => name || `Experiment ${id}`;

/** @param {string} [time] */
export const dateAndTime = (time) => (time ? DATE_AND_TIME.format(new Date(time)) : DASH);

/** @param {Value} [value] */
export function setting(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" ? value : number(value, 12);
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

/** The first few names. @param {string[]} names @param {number} count How many there are in all. */
export function listed(names, count = names.length) {
  const first = names.slice(0, NAMES_LISTED).join(", ");
  return count > NAMES_LISTED ? `${first} and ${number(count - NAMES_LISTED)} more` : first;
}

/** @param {tabq.World} world */
export function worldFacts(world) {
  const { grid } = world;
  const actions = counted(world.actions.length, "action");
  const limit = world.horizon
    ? `deadline of ${counted(world.horizon, "step")}`
    : `step limit ${number(world.max_steps)}`;
  const states = counted(world.state_count, "state");
  if (world.kind === "simulator") return ["simulator", actions, limit].join(" · ");
  if (world.kind === "log") return ["log", states, actions, limit].join(" · ");
  return [
    grid.length ? `${grid.length} × ${grid[0].length} grid` : states,
    actions,
    world.goal_count ? counted(world.goal_count, "goal") : counted(world.ending_count, "ending"),
    world.deterministic ? "deterministic" : "random",
    limit,
  ].join(" · ");
}
