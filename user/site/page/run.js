/** One comparison: a run against its baseline, two files, or a run's commands. */
import { element, hint } from "../../viewer/page/dom.js";
import { flameGraph } from "../../viewer/page/flame.js";
import { bytes, counted, sentence } from "../../viewer/page/format.js";
import { dot, explainOnHover, picture, scale } from "./chart.js";
import { amount, badge, change, columnWidth, data, dotted, fact, link, moment, sheet, showPage,
  tally } from "./frame.js";
import { phaseLegend, usagePlot } from "./usage.js";

/**
 * @typedef {import("./frame.js").Child} Child
 * @typedef {import("./frame.js").Facts} Facts
 * @typedef {{mean: number, words: string, values: number[]}} Distribution
 * @typedef {{phase: string, event: string, time: boolean, sign: number, ratio: number | null,
 *   verdict: string, growth: string, sides: Distribution[]}} Row
 * @typedef {[depth: number, name: string, ns: number, own: boolean]} Box
 * @typedef {import("./usage.js").Usage & {flames: {missing: string, boxes: Box[]}[],
 *   timelines: {missing: string, page: string}[]}} Side
 * @typedef {{name: string, rows: Row[], sides: Side[]}} Benchmark
 * @typedef {{commands: string[], means: string[][], benchmarks: Benchmark[]}} Pairing
 * @typedef {{file: string, date: string, tool: string, git: Facts, machine: Facts,
 *   settings: Facts, versions: string[]}} Origin
 * @typedef {{place?: {number: number, baseline: number, unpaired: string}, runs: Origin[],
 *   method?: string, gate?: string, warnings: string[], pairings?: Pairing[]}} Comparison
 */

const { place, runs, method = "", gate = "", warnings, pairings = [] } =
  /** @type {Comparison} */ (data);
const SIDE_INKS = ["muted", "accent"];
const SIDE_NAMES = place && runs.length > 1 ? ["A: baseline", "B: this run"] : ["A", "B"];
const everyBenchmark = pairings.flatMap((pairing) => pairing.benchmarks);
const twoSided = pairings[0]?.commands.length > 1;

/** @param {Row[]} rows @param {number} sign */
const changed = (rows, sign) => rows.filter((row) => row.time && row.sign === sign).length;

/** At first, a few of those that changed; or else the first. */
const opened = new Set(everyBenchmark.filter(
  ({ rows }) => changed(rows, 1) + changed(rows, -1)).slice(0, 5));
if (!opened.size) opened.add(everyBenchmark[0]);

/** A dot for each process, and a stroke at the mean. @param {Row} row */
function distributions({ sides, event }) {
  const { canvas, paint } = picture(240, 30, "Each process's value");
  const values = sides.flatMap((side) => side.values);
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const x = scale(low, high, twoSided ? 20 : 6, 234);
  sides.forEach((side, i) => {
    const y = twoSided ? 8 + 14 * i : 15;
    const ink = SIDE_INKS[twoSided ? i : 1];
    if (twoSided) paint.text("AB"[i], 0, y, "muted");
    paint.rect(twoSided ? 14 : 0, y, 240, 1, "rule");
    paint.fade(0.65);
    for (const value of side.values) dot(paint, x(value), y + 0.5, 3, ink);
    paint.fade(1);
    paint.rect(Math.round(x(side.mean)), y - 5, 1, 12, "text");
  });
  explainOnHover(canvas, () => [`${amount(event, low)} to ${amount(event, high)}`,
    "A dot is a process, and a stroke the mean."]);
  return canvas;
}

/** @param {Row} row */
function rowCells(row) {
  const words = row.ratio === null ? "" : change(row.ratio);
  const shift = row.time && row.sign ? badge(row.sign > 0, words)
    : element("span", row.sign ? "" : "hint", words);
  return [row.time ? element("b", "", row.phase) : element("span", "hint", row.phase),
    row.event === "nanoseconds" ? "wall time" : row.event, ...row.sides.map((side) => side.words),
    ...(twoSided ? [shift] : []), distributions(row),
    element("span", row.sign ? "" : "hint", row.verdict, element("small", "", row.growth))];
}

/** @param {Box[]} boxes */
function flameOf(boxes) {
  /** @type {import("../../viewer/page/flame.js").Flame[]} */
  const stack = [];
  for (const [depth, name, ns, own] of boxes) {
    const flame = { name: name || "all", own, ns, callees: new Map() };
    stack.length = Math.min(stack.length, Math.max(depth, 1));
    stack.at(-1)?.callees.set(flame, flame);
    stack.push(flame);
  }
  return flameGraph(stack[0]);
}

/** @param {string} missing */
const absence = (missing) => element("p", "hint missing", `Not in these pages: ${missing}.`);

/** @param {string} title @param {string} remark @param {Side[]} sides
 * @param {(side: Side) => Child[]} content */
function sideBySide(title, remark, sides, content) {
  const columns = sides.map(content);
  if (!columns.some((column) => column.length)) return [];
  return [element("h3", "", title, element("small", "", remark)),
    element("div", "beside", ...columns.map((column, i) => element("div", "",
      twoSided ? hint(SIDE_NAMES[i]) : "", ...(column.length ? column : [hint("None kept.")]))))];
}

/** @param {Benchmark} benchmark */
function benchmarkBody({ rows, sides }) {
  const room = columnWidth() - 34;
  const width = twoSided && innerWidth >= 720 ? Math.floor((room - 24) / 2) : room;
  return element("div", "",
    sheet("rows", ["Phase", "Event", ...(twoSided ? [">A", ">B", ">Change"] : [">Mean"]),
      "Processes", twoSided ? "Verdict" : "Interval"], rows.map(rowCells)),
    ...sideBySide("CPU, memory and disk", "of the process nearest to the mean, about every 100 ms",
      sides, (side) => side.frames.length + side.spans.length ? [usagePlot(side, sides, width),
        side.frames.length ? "" : hint("No readings were kept; a short process has none."),
        side.moreSpans ? hint(`Not drawn: ${counted(side.moreSpans, "later phase")}.`) : ""] : []),
    phaseLegend(sides),
    ...sideBySide("Flame graphs", "over all processes; click a box to zoom", sides, (side) =>
      side.flames.map(({ missing, boxes }) => (missing ? absence(missing) : flameOf(boxes)))),
    ...sideBySide("Timelines", "", sides, ({ timelines }) => !timelines.length ? [] : [
      element("div", "links", ...timelines.map(
        ({ page }, i) => page && link(page, `Timeline ${i + 1}`))),
      ...timelines.map(({ missing }) => missing && absence(missing))]));
}

/** Its body is built when it is first seen. @param {Benchmark} benchmark @param {string} command */
function benchmarkCard(benchmark, command) {
  const card = element("details", "", element("summary", "", benchmark.name || command,
    ...tally(changed(benchmark.rows, 1), changed(benchmark.rows, -1))));
  const fill = () => {
    if (card.open) opened.add(benchmark);
    else opened.delete(benchmark);
    if (card.open && card.children.length === 1) card.append(benchmarkBody(benchmark));
  };
  card.open = opened.has(benchmark);
  card.addEventListener("toggle", fill);
  fill();
  return card;
}

/** @param {Pairing} pairing */
function pairingSection({ commands, means, benchmarks }) {
  const title = new Set(commands).size > 1 ? `A: ${commands[0]}  ·  B: ${commands[1]}`
    : commands[0];
  return element("section", "", element("h2", "", title),
    means.length ? sheet("means", ["Over the suite", "Phase", "Verdict"], means) : "",
    ...benchmarks.map((benchmark) => benchmarkCard(benchmark, commands[commands.length - 1])));
}

/** @param {Origin} run @returns {Facts} */
const factsOf = (run) => [["file", place ? "" : run.file], ["date", moment(run.date)], ...run.git,
  ["version", run.versions.join("; ")], ...run.machine.map(
    ([key, value]) => /** @type {[string, string]} */ (
      key === "memory_bytes" && +value ? ["memory", bytes(+value)] : [key, value])),
  ["measured by", run.tool], ["settings", run.settings.map((pair) => pair.join("=")).join(", ")]];

function origins() {
  const facts = runs.map(factsOf);
  const keys = new Set(facts.flat().filter(([, value]) => value).map(([key]) => key));
  return sheet("facts", ["", ...(runs.length > 1 ? SIDE_NAMES : [""])], [...keys].map((key) =>
    [sentence(key.replaceAll("_", " ").replace("cpu", "CPU")),
      ...facts.map((some) => fact(some, key))]));
}

function verdictHeadline() {
  const rows = everyBenchmark.flatMap((benchmark) => benchmark.rows);
  const [slower, faster] = [changed(rows, 1), changed(rows, -1)];
  if (!twoSided) return "";
  if (rows.every((row) => row.verdict === "too few samples")) return "too few samples to compare";
  return [slower && `${counted(slower, "phase")} slower`,
    faster && `${counted(faster, "phase")} faster`].filter(Boolean).join(", ") ||
    "no difference beyond the noise";
}

const pageTitle = sentence(
  [place ? `Run ${place.number}` : twoSided && "B against A", verdictHeadline()]
    .filter(Boolean).join(": ") || "Results");

showPage(pageTitle, Boolean(place), () => {
  const { git, date } = runs[runs.length - 1];
  const request = fact(git, "pull_request");
  const baseline = place?.baseline && link(`${place.baseline}.html`, `run ${place.baseline}`);
  return [
    element("h1", "", pageTitle),
    hint(dotted(fact(git, "commit").slice(0, 8), fact(git, "subject"), fact(git, "branch"),
      request && `pull request ${request}`, moment(date))),
    element("p", "hint", ...(!baseline ? [] : place.unpaired
      ? ["Not compared with ", baseline, `: ${place.unpaired}. `]
      : ["B is this run, and A its baseline, ", baseline, ". "]), method),
    ...[gate, ...warnings].map((words) => words && element("p", "notice", sentence(words))),
    ...pairings.map(pairingSection),
    element("h2", "", "Commit and machine"), origins(),
  ];
});
