// Colours. The palette comes from the server, and is the one that the plots in Python use.

/**
 * @type {{
 *   ink: string, highlight: string, series: string[], scale: string[],
 *   terrain: Record<string, {name: string, color: string}>,
 * }}
 */
const palette = await (await fetch(new URL("palette.json", import.meta.url))).json();

export const { ink: INK, highlight: HIGHLIGHT, series: SERIES, terrain: TERRAIN } = palette;
export const WHITE = "#ffffff";
export const LOOP = "#f2a9d2";
export const GRADIENT = `linear-gradient(to right, ${palette.scale.join(", ")})`;

for (const [name, color] of Object.entries({ ink: INK, highlight: HIGHLIGHT, loop: LOOP })) {
  document.documentElement.style.setProperty(`--${name}`, color);
}

/** Red, green and blue, from 0 to 255. @param {string} color Such as "#1b2430". */
const channels = (color) => [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));

/** The colour that lies between two of the scale's stops. @param {number} share From 0, below 1. */
function blend(share) {
  const place = share * (palette.scale.length - 1);
  const [from, to] = palette.scale.slice(Math.floor(place)).map(channels);
  const mixed = from.map((channel, i) => Math.round(channel + (to[i] - channel) * (place % 1)));
  return `#${mixed.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}

const SHADES = Array.from({ length: 256 }, (_, shade) => blend(shade / 256));

/** @param {number} value @param {Extent} extent */
export function shadeOf(value, [low, high]) {
  const share = high > low ? (value - low) / (high - low) : 0.5;
  return SHADES[Math.round(share * (SHADES.length - 1))] ?? WHITE;
}

/** Dark or white, whichever can be read on a colour. @param {string} color */
export function inkOn(color) {
  const [red, green, blue] = channels(color);
  return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? INK : WHITE;
}

/** The style for text on a colour. @param {string} color */
export const paintedIn = (color) => ({ background: color, color: inkOn(color) });
