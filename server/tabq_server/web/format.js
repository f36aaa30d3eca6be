// Numbers and names as people read them.

const DASH = "–";

export function number(value, digits = 5) {
  if (value === undefined || value === null) return DASH;
  const size = Math.abs(value);
  const notation = size >= 1e15 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  const text =
    notation === "standard"
      ? rounded.toLocaleString("en", { maximumFractionDigits: 12 })
      : value.toExponential(Math.min(digits - 1, 2)).replace(/\.?0*e\+?/, "e");
  return text.replace(/^-/, "−");
}

export const percent = (share) => (share === undefined ? DASH : `${number(100 * share, 4)}%`);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const titleOf = (name) => capitalised(name.replaceAll("_", " "));
export const worldName = (world) => world.name || `World ${world.id}`;
export const experimentName = ({ id, name }) => name || `Experiment ${id}`;

export const moment = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function setting(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" ? value : number(value);
}

/** The named settings of a run or a summary's row, such as "sarsa, epsilon 0.1". */
export function settingsInBrief(settings, names) {
  const brief = (name) =>
    name === "algorithm"
      ? settings[name]
      : `${name.replaceAll("_", " ")} ${setting(settings[name])}`;
  return names
    .filter((name) => name in settings)
    .map(brief)
    .join(", ");
}

export function worldFacts(world) {
  const { grid } = world;
  return [
    grid.length ? `${grid.length} × ${grid[0].length} grid` : counted(world.state_count, "state"),
    counted(world.actions.length, "action"),
    counted(world.goal_count, "goal"),
    world.deterministic ? "deterministic" : "stochastic",
    `step limit ${number(world.max_steps)}`,
  ].join(" · ");
}
