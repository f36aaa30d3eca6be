// Colours that the colour-blind can tell apart: viridis for values, Okabe and Ito's for kinds.

export const INK = "#1b2430";
export const WHITE = "#ffffff";
export const VERMILION = "#d55e00";
export const SERIES = [
  "#0072b2",
  VERMILION,
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#000000",
  "#8c8c8c",
];
export const TERRAIN = {
  ".": { name: "Open", color: "#e4e9f0" },
  "#": { name: "Wall", color: "#8f99a8" },
  S: { name: "Start", color: "#56b4e9" },
  G: { name: "Goal", color: "#ffc247" },
  H: { name: "Pit", color: "#1b2430" },
  C: { name: "Cliff", color: "#6b4636" },
};

const VIRIDIS = "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725".split(" ");
export const GRADIENT = `linear-gradient(to right, ${VIRIDIS.map((stop) => `#${stop}`)})`;

const channels = (color) => color.match(/\w\w/g).map((pair) => parseInt(pair, 16));

const SHADES = Array.from({ length: 256 }, (_, shade) => {
  const place = (shade / 256) * (VIRIDIS.length - 1);
  const [from, to] = VIRIDIS.slice(Math.floor(place)).map(channels);
  const mixed = from.map((channel, i) => Math.round(channel + (to[i] - channel) * (place % 1)));
  return `#${mixed.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
});

/** The least and the greatest of the values, leaving out absent ones. */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

export const shadeOf = (value, [low, high]) =>
  SHADES[high > low ? Math.round((255 * (value - low)) / (high - low)) : 128] ?? WHITE;

export function inkOn(color) {
  const [red, green, blue] = channels(color);
  return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? INK : WHITE;
}

export const paintedIn = (color) => ({ background: color, color: inkOn(color) });
