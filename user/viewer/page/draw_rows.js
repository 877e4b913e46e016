/** Draws one row, or the activity graph. */
import { fitted, textWidth } from "./painter.js";
import { ACTIVITY, GUTTER, ROW_HEIGHTS, RULER, isFolded, rowIndex } from "./rows.js";
import { state } from "./state.js";
import { palette } from "./theme.js";
import {
  BLOCKED, CAUSES, CONTINUES, FOREIGN, RUNNABLE, RUNNING, UNKNOWN, account, contexts, head, kinds,
  texts, threads,
} from "./trace.js";
import { levelWords, phaseName, waitInk, waitWords } from "./words.js";

/**
 * @typedef {object} Scene
 * @property {import("./painter.js").Painter} paint
 * @property {number} from
 * @property {number} to
 * @property {number} pixels The width of the time axis.
 * @property {(time: number) => number} x
 * @property {((kind: number) => boolean) | null} lit Which pieces stand out, if any do.
 * @property {Set<number>} marked Threads.
 * @property {{kind: number, time: number}[]} wakes The waits that were drawn, and their ends.
 */

const FADED = 0.2;
const TICK_ROOM = 14;
/** From the bottom of a column that has many pieces. */
const STACKED = [RUNNING, RUNNABLE, FOREIGN, UNKNOWN];

/** Joins neighbouring columns of one shape into a rectangle, for each of several layers. */
class Columns {
  /** @param {Scene} scene @param {string[]} inks */
  constructor(scene, inks) {
    this.scene = scene;
    this.layers = inks.map((ink) => ({ ink, left: 0, right: 0, y: 0, height: 0, opacity: 1 }));
  }

  /** @param {number} layer @param {number} left @param {number} right @param {number} y
   * @param {number} height */
  add(layer, left, right, y, height, opacity = 1) {
    if (height <= 0) return;
    const run = this.layers[layer];
    if (run.right !== left || run.y !== y || run.height !== height || run.opacity !== opacity) {
      this.flush(run);
      run.left = left;
      run.y = y;
      run.height = height;
      run.opacity = opacity;
    }
    run.right = right;
  }

  /** @param {Columns["layers"][0]} run */
  flush({ ink, left, right, y, height, opacity }) {
    if (!height) return;
    const { paint } = this.scene;
    if (opacity < 1) paint.fade(opacity);
    paint.rect(GUTTER + left, y, right - left, height, ink);
    if (opacity < 1) paint.fade(1);
  }

  finish() {
    for (const run of this.layers) this.flush(run);
  }
}

/** @param {Scene} scene */
export function drawActivity(scene) {
  const { paint, from, to, pixels } = scene;
  const columns = new Columns(scene, CAUSES);
  const bottom = RULER + ACTIVITY;
  /** @param {number} left @param {number} right @param {Float64Array} cores @param {number} at */
  const stack = (left, right, cores, at) => {
    for (let cause = 0, sum = 0, below = 0; cause < CAUSES.length; cause++) {
      sum += cores[at + cause];
      const level = Math.round((sum * ACTIVITY) / head.cpus);
      columns.add(cause, left, right, bottom - level, level - below);
      below = level;
    }
  };
  account.scan(from, to, pixels,
    (i, left, right) => stack(left, right, account.weights, account.kinds[i] * CAUSES.length),
    (_, left, means) => stack(left, left + 1, means, 0));
  columns.finish();
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(head.cpus / 4)));
  for (let level = 0; level <= head.cpus; level += step) {
    const y = bottom - Math.round((level * ACTIVITY) / head.cpus);
    paint.text(String(level), GUTTER - 8 - textWidth(String(level)), y, "muted");
    paint.fade(0.4);
    if (level && level < head.cpus) paint.rect(GUTTER, y, pixels, 1, "paper");
    paint.fade(1);
  }
  paint.text("Activity", 26, RULER + 8, "text", true);
  paint.text("CPUs at work, and", 26, RULER + 26, "muted");
  paint.text("why the rest are not", 26, RULER + 41, "muted");
}

/** The ink of a whole piece. @param {import("./rows.js").Row} row @param {number} kind */
function pieceInk(row, kind) {
  if (kinds.phase[kind]) return "phase";
  if (row.type === "path") return kinds.cause[kind] ? CAUSES[kinds.cause[kind]] : "phase";
  switch (kinds.state[kind]) {
    case RUNNING: return threads[kinds.thread[kind]].foreign ? "foreign" : "running";
    case RUNNABLE: return "cpu_wait";
    case BLOCKED: return waitInk(kind);
    default: return "unknown";
  }
}

/** @param {import("./rows.js").Row} row @param {number} kind */
function pieceLabel(row, kind) {
  if (kinds.phase[kind]) return phaseName(kinds.phase[kind]);
  if (row.type !== "thread") return threads[kinds.thread[kind]].name;
  if (kinds.state[kind] === BLOCKED)
    return waitInk(kind) === "lock" ? waitWords(kind) : texts[kinds.what[kind]];
  const phase = kinds.state[kind] === RUNNING && contexts.phase[kinds.context[kind]];
  return phase ? phaseName(phase) : "";
}

/** A wait is a thin line, which its reason breaks. @param {Scene} scene @param {string} ink
 * @param {string} words @param {number} x @param {number} middle @param {number} width */
function drawWait({ paint }, ink, words, x, middle, width) {
  const thickness = ink === "blocked" ? 1 : 3;
  const y = middle - (thickness >> 1);
  const room = words ? Math.ceil(textWidth(words)) + 10 : Infinity;
  if (room + 24 > width) {
    paint.rect(x, y, width, thickness, ink);
    return;
  }
  const before = Math.floor((width - room) / 2);
  paint.rect(x, y, before, thickness, ink);
  paint.rect(x + before + room, y, width - before - room, thickness, ink);
  paint.text(words, x + before + 5, middle, "muted");
}

/** @param {Scene} scene @param {import("./rows.js").Row} row
 * @param {import("./series.js").Series} series @param {number} top */
function drawPieces(scene, row, series, top) {
  const { paint, from, to, pixels, lit } = scene;
  const [y, height] = [top + 2, ROW_HEIGHTS[row.type] - 4];
  const middle = y + (height >> 1);
  const ofThreads = row.type === "thread" || row.type === "cpu";
  const columns = new Columns(scene,
    ["unknown", ofThreads ? "running" : "phase", "cpu_wait", "blocked", "foreign"]);
  const ticks = ofThreads && to - from < (head.to - head.from) / 2;

  /** @param {number} i @param {number} left @param {number} right */
  const whole = (i, left, right) => {
    const kind = series.kinds[i];
    if (!kind) return;
    const [x, width, ink] = [GUTTER + left, right - left, pieceInk(row, kind)];
    const words = width > 30 ? pieceLabel(row, kind) : "";
    const faded = lit && !lit(kind);
    if (faded) paint.fade(FADED);
    if (kinds.state[kind] === BLOCKED) {
      drawWait(scene, ink, words, x, middle, width);
      if (kinds.waker[kind] && right < pixels)
        scene.wakes.push({ kind, time: series.edges[i + 1] });
    } else if (kinds.state[kind] === RUNNABLE) {
      paint.rect(x, y + 3, width, height - 6, ink);
    } else {
      const joined = width < 5 || right === pixels || row.type === "thread";
      paint.rect(x, y, joined ? width : width - 1, height, ink);
      const shown = words && fitted(words, width - 9);
      if (shown && palette.theme === 2 && row.type === "path" && kinds.cause[kind])
        paint.rect(x + 2, y + 2, textWidth(shown) + 4, height - 4, "paper");
      if (shown) paint.text(shown, x + 4, y + height / 2, ink === "running" ? "onBar" : "text");
    }
    if (ticks && left && width >= TICK_ROOM && !(kinds.flags[kind] & CONTINUES))
      paint.rect(x, y - 1, 1, height + 2, "text");
    if (faded) paint.fade(1);
  };
  /** @param {number} i @param {number} left @param {Float64Array} means */
  const mixed = (i, left, means) => {
    const opacity = lit && !lit(series.kinds[i]) ? FADED : 1;
    let below = 0;
    let sum = 0;
    if (means[BLOCKED] > 0.9) columns.add(BLOCKED, left, left + 1, middle, 1, opacity);
    for (const channel of STACKED) {
      if (means[channel] < 1e-6) continue;
      sum += means[channel];
      // However brief, it shows.
      const level = Math.max(Math.round(sum * height), 2);
      columns.add(channel, left, left + 1, y + height - level, level - below, opacity);
      below = level;
    }
  };
  series.scan(from, to, pixels, whole, mixed);
  columns.finish();
}

/** @param {Scene} scene @param {import("./trace.js").Gauge} gauge @param {number} top */
function drawGauge(scene, { levels, low, high }, top) {
  const height = ROW_HEIGHTS.gauge - 6;
  const columns = new Columns(scene, ["gauge"]);
  /** @param {number} level */
  const yOf = (level) => top + 3 + Math.round((height * (high - level)) / (high - low || 1));
  /** @param {number} left @param {number} right @param {number} level */
  const add = (left, right, level) => columns.add(0, left, right, Math.min(yOf(level), yOf(0)),
    Math.abs(yOf(level) - yOf(0)));
  scene.paint.rect(GUTTER, yOf(0), scene.pixels, 1, "rule");
  levels.scan(scene.from, scene.to, scene.pixels,
    (i, left, right) => add(left, right, levels.weights[i]),
    (_, left, means) => add(left, left + 1, means[0]));
  columns.finish();
}

/** @param {Scene} scene @param {import("./rows.js").Row} row @param {number} top */
function drawLabel({ paint, marked }, row, top) {
  const height = ROW_HEIGHTS[row.type];
  const y = top + height / 2 + (row.type === "heading" ? 2 : 0);
  const x = rowIndex.get(row.key)?.parents[1]?.type === "process" ? 36 : 26;
  const stressed = (row.type === "thread" && marked.has(row.thread ?? -1)) ||
    row.phase === state.phase;
  const bold = stressed || row.type === "heading" || row.type === "process";
  const aside = row.gauge ? levelWords(row.gauge, row.gauge.high) : row.aside ?? "";
  const asideX = GUTTER - 8 - textWidth(aside);
  if (row.key === state.row) paint.rect(0, top, GUTTER - 4, height, "wash");
  if (stressed) paint.rect(0, top + 1, 3, height - 2, "accent");
  if (row.children?.length) {
    paint.line(isFolded(row) ? [x - 12, y - 3.5, x - 8.5, y, x - 12, y + 3.5]
      : [x - 14, y - 2, x - 10.5, y + 1.5, x - 7, y - 2], "muted", 1.3);
  }
  if (row.label)
    paint.text(fitted(row.label, asideX - x - 4, bold), x, y, stressed ? "accent" : "text", bold);
  if (aside) paint.text(aside, asideX, y, "muted");
}

/** @param {Scene} scene @param {import("./rows.js").Row} row @param {number} top */
export function drawRow(scene, row, top) {
  if (row.type === "heading") scene.paint.rect(0, top + 3, GUTTER + scene.pixels, 1, "rule");
  drawLabel(scene, row, top);
  if (row.gauge) drawGauge(scene, row.gauge, top);
  else if (row.series) drawPieces(scene, row, row.series, top);
}
