/** Draws the activity graph: the running threads, and above them the account of the idle CPUs. */
import { Columns } from "./columns.js";
import { textWidth } from "./painter.js";
import { ACTIVITY, GUTTER, RULER } from "./rows.js";
import { inkOver, palette } from "./theme.js";
import { CAUSES, account, head } from "./trace.js";

/** Changes that come faster than so many pixels are averaged over them, or they would be noise. */
const BLUR = 7;
const NAME_HEIGHT = 16;
const BASE = RULER + ACTIVITY;

/** The CPUs of each cause that the graph shows at a time. @param {number} time
 * @param {number} step A pixel's time. */
export function activityAt(time, step, cores = new Float64Array(CAUSES.length)) {
  const reach = (step * BLUR) / 2;
  const piece = account.at(time);
  const [start, end] = piece >= 0 && account.edges[piece + 1] - account.edges[piece] >= 2 * reach
    ? [account.edges[piece], account.edges[piece + 1]]
    : [Math.max(head.from, time - reach), Math.min(head.to, time + reach)];
  account.sum(start, end, cores.fill(0));
  for (let cause = 0; cause < cores.length; cause++) cores[cause] /= end - start || 1;
  return cores;
}

/**
 * Writes a cause's name in the middle of each large patch of it.
 * @param {import("./draw_rows.js").Scene} scene @param {string} cause
 * @param {Int16Array} floor In pixels above the base, for each column. @param {Int16Array} ceiling
 */
function nameBand({ paint, pixels }, cause, floor, ceiling) {
  const width = Math.ceil(textWidth(cause, true));
  for (let start = 0, end = 0; start < pixels; start = end + 1) {
    for (end = start; end < pixels && ceiling[end] - floor[end] >= NAME_HEIGHT;) end++;
    if (end - start < width + 24) continue;
    let moment = 0;
    let area = 0;
    for (let x = start; x < end; x++) {
      moment += x * (ceiling[x] - floor[x]);
      area += ceiling[x] - floor[x];
    }
    const left = Math.round(moment / area - width / 2);
    const low = Math.max(...floor.subarray(left - 4, left + width + 4));
    const high = Math.min(...ceiling.subarray(left - 4, left + width + 4));
    if (left < 4 || high - low < NAME_HEIGHT) continue;
    const y = BASE - ((low + high) >> 1);
    if (palette.print) paint.rect(GUTTER + left - 4, y - 7, width + 8, 15, "paper");
    paint.text(cause, GUTTER + left, y, inkOver(cause), true);
  }
}

/** @param {import("./draw_rows.js").Scene} scene */
export function drawActivity(scene) {
  const { paint, from, to, pixels } = scene;
  const step = (to - from) / pixels;
  const columns = new Columns(paint, GUTTER, CAUSES);
  const levels = Array.from({ length: CAUSES.length + 1 }, () => new Int16Array(pixels));
  const cores = new Float64Array(CAUSES.length);
  for (let x = 0; x < pixels; x++) {
    activityAt(from + (x + 0.5) * step, step, cores);
    for (let cause = 0, sum = 0; cause < CAUSES.length; cause++) {
      sum += cores[cause];
      const level = (levels[cause + 1][x] = Math.round((sum * ACTIVITY) / head.cpus));
      columns.add(cause, x, x + 1, BASE - level, level - levels[cause][x]);
    }
  }
  columns.finish();

  const stride = 2 ** Math.max(0, Math.ceil(Math.log2(head.cpus / 4)));
  for (let level = 0; level <= head.cpus; level += stride) {
    const y = BASE - Math.round((level * ACTIVITY) / head.cpus);
    paint.text(String(level), GUTTER - 8 - textWidth(String(level)), y, "muted");
    paint.fade(0.25);
    if (level && level < head.cpus) paint.rect(GUTTER, y, pixels, 1, "paper");
    paint.fade(1);
  }
  CAUSES.forEach((cause, i) => i && nameBand(scene, cause, levels[i], levels[i + 1]));
  paint.text("Activity", 26, RULER + 8, "text", true);
  paint.text("CPUs at work, and", 26, RULER + 26, "muted");
  paint.text("why the rest are not", 26, RULER + 41, "muted");
}
