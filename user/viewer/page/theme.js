/**
 * Inks by name, for the canvas and, as custom properties, for the style sheets. The hues follow
 * Okabe and Ito's colour-blind-safe set, and neighbours in the account differ in lightness too.
 */

export const THEMES = ["light", "dark", "print"];

/** @type {Record<string, string[]>} By theme. In print, a name is one of PATTERNS. */
const INKS = {
  paper: ["#ffffff", "#14171c", "#ffffff"],
  panel: ["#f7f8fa", "#1a1e25", "#ffffff"],
  rule: ["#e3e6eb", "#2b313b", "#bbbbbb"],
  grid: ["#f0f2f5", "#1e232b", "#eeeeee"],
  text: ["#1c2330", "#e4e8ee", "#000000"],
  muted: ["#626c7c", "#98a2b3", "#444444"],
  accent: ["#2f55d4", "#93acff", "#000000"],
  wash: ["#2f55d41a", "#93acff22", "#00000014"],
  veil: ["#ffffffc4", "#14171cc4", "#ffffffc4"],
  onBar: ["#ffffff", "#06201b", "#ffffff"],
  running: ["#12806c", "#3dbba0", "#333333"],
  cpu_wait: ["#f5bd4a", "#e0a52e", "rising"],
  lock: ["#e57a50", "#d9683d", "pierced"],
  imbalance: ["#ebc0da", "#9c6489", "falling"],
  serial: ["#cfe5f6", "#2f5170", "dots"],
  io: ["#3d86c6", "#5a9fe0", "upright"],
  sleep: ["#f1e9a6", "#77703a", "level"],
  external: ["#a79ad9", "#7467b3", "checked"],
  idle: ["#eef0f3", "#232831", "#f2f2f2"],
  unknown: ["squares", "squares", "squares"],
  blocked: ["#cfd5dd", "#3c4452", "#aaaaaa"],
  foreign: ["#dcdfe5", "#363d49", "#d4d4d4"],
  phase: ["#dcdff7", "#383f6b", "#dddddd"],
  gauge: ["#b4c2d6", "#4a5a73", "#999999"],
  own: ["#bfe5dc", "#1f5a4f", "#cccccc"],
};

/** @type {Record<string, (x: number, y: number) => boolean>} The dark cells of a 6 by 6 tile. */
const PATTERNS = {
  rising: (x, y) => (x + y) % 3 === 0,
  falling: (x, y) => x === y,
  pierced: (x, y) => x % 3 !== 1 || y % 3 !== 1,
  dots: (x, y) => x === y && x % 3 === 1,
  upright: (x) => x % 3 === 0,
  level: (_, y) => y % 3 === 0,
  checked: (x, y) => x < 3 === y < 3,
  squares: (x, y) => x === 0 || y === 0,
};

export const TILE = 6;
export const FONT = 'Inter, system-ui, -apple-system, "Segoe UI", "Liberation Sans", sans-serif';

export const palette = { theme: 0 };

/** A colour, or the name of a pattern. @param {string} ink */
export const inkValue = (ink) => (INKS[ink] ?? INKS.running)[palette.theme];

/** The cells to darken, or null for a plain colour. @param {string} ink */
export function inkCells(ink) {
  const dark = PATTERNS[inkValue(ink)];
  if (!dark) return null;
  return Array.from({ length: TILE * TILE }, (_, i) => [i % TILE, Math.floor(i / TILE)])
    .filter(([x, y]) => dark(x, y));
}

/** @param {string} name One of THEMES; anything else follows the system. */
export function applyTheme(name) {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? 1 : 0;
  palette.theme = THEMES.includes(name) ? THEMES.indexOf(name) : system;
  root.dataset.theme = THEMES[palette.theme];
  root.style.colorScheme = palette.theme === 1 ? "dark" : "light";
  root.style.fontFamily = FONT;
  for (const ink of Object.keys(INKS)) root.style.setProperty(`--${ink}`, inkValue(ink));
}
