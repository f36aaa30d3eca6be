// Colours and arrows. They come from the server, and are those that the plots in Python use.

/**
 * @type {{
 *   ink: string, highlight: string, series: string[], series_on_dark: string[], scale: string[],
 *   shades: Paint[], terrain: Record<string, Paint & {name: string}>,
 *   arrows: Record<string, string>,
 * }}
 */
const palette = await (await fetch(new URL("palette.json", import.meta.url))).json();

export const { ink: INK, highlight: HIGHLIGHT, terrain: TERRAIN, arrows: ARROWS } = palette;
export const WHITE = "#ffffff";
export const LOOP = "#f2a9d2";
export const GRADIENT = `linear-gradient(to right, ${palette.scale.join(", ")})`;

/** For lines and actions, as CSS colours that follow the theme. */
export const SERIES = palette.series.map(
  (color, index) => `light-dark(${color}, ${palette.series_on_dark[index]})`,
);

for (const [name, color] of Object.entries({ ink: INK, highlight: HIGHLIGHT, loop: LOOP })) {
  document.documentElement.style.setProperty(`--${name}`, color);
}

/** @param {number} value @param {Extent} extent @returns {Paint} */
export function shadeOf(value, [low, high]) {
  const share = high > low ? (value - low) / (high - low) : 0.5;
  return palette.shades[Math.round(share * (palette.shades.length - 1))] ?? TERRAIN["."];
}

/** The style for text on a colour. @param {Paint} paint */
export const paintedIn = ({ color, ink }) => ({ background: color, color: ink });
