/** What got better or worse, for one branch and machine at a time. */
import { button, element, hint } from "../../viewer/page/dom.js";
import { counted } from "../../viewer/page/format.js";
import { picture, scale } from "./chart.js";
import { amount, badge, change, columnWidth, data, dotted, link, moment, redraw, sheet, showPage,
  tally } from "./frame.js";
import { STEP_HEADINGS, commitOf, drawTrend, lineName, placeScale, runFinder, runLink, stepCells,
  trendName, valueRange } from "./history.js";

/** @typedef {import("./history.js").Line} Line */
/** @typedef {import("./frame.js").Child} Child */

const FIRST_ROWS = 12;
const lines = /** @type {{lines: Line[]}} */ (data).lines.sort(
  (a, b) => b.runs.length - a.runs.length);
/** @type {Set<string>} The lists that show every row. */
const expanded = new Set();

/** A line is known by its first run. */
const chosenLine = () =>
  lines.find((line) => `#${line.runs[0].number}` === location.hash) ?? lines[0];

/** @template Item @param {string} name @param {string[]} headings @param {Item[]} items
 * @param {(item: Item) => Child[]} cells */
function shortList(name, headings, items, cells, most = FIRST_ROWS) {
  const shown = expanded.has(name) ? items : items.slice(0, most);
  const more = button("plain", () => {
    expanded.add(name);
    redraw();
  }, `Show all ${items.length}`);
  return [sheet(name, headings, shown.map(cells)), shown.length < items.length ? more : ""];
}

/** @param {import("./history.js").Trend} trend */
function sparkline(trend) {
  const width = Math.round(columnWidth() / 2);
  const { canvas, paint } = picture(width, 28, `The last runs of ${trend.phase}`);
  const [low, high] = valueRange(trend.points);
  drawTrend(paint, trend, placeScale(trend, 0, width), scale(low, high, 28, 0), 1.6);
  return canvas;
}

/** @param {import("./history.js").Run} run */
function outcome(run) {
  const badges = tally(run.slower, run.faster);
  const words = run.baseline ? `${badges.length ? " than" : "no difference from"} run ${
    run.baseline}` : "no baseline";
  return element("span", "", ...badges,
    element("span", "hint", dotted(words, run.complete ? "" : "incomplete")));
}

function lineChooser() {
  const chooser = element("select", "", ...lines.map((line) => new Option(
    `${lineName(line)} (${counted(line.runs.length, "run")})`, `#${line.runs[0].number}`, false,
    line === chosenLine())));
  chooser.ariaLabel = "Branch and machine";
  chooser.addEventListener("change", () => (location.hash = chooser.value));
  return element("div", "controls", chooser);
}

/** @param {Line} line */
function overview(line) {
  const find = runFinder(line);
  const latest = line.runs[line.runs.length - 1];
  const trends = line.groups.flatMap((group) => group.trends.map((trend) => ({ group, trend })));
  const steps = trends.flatMap(({ group, trend }) => trend.levels.map(
    (level, index) => ({ group, trend, level, index })).slice(1));
  const order = new Map(line.runs.map((run, i) => [run.number, i]));
  steps.sort((a, b) => (order.get(b.level.run) ?? 0) - (order.get(a.level.run) ?? 0) ||
    Math.abs(Math.log(b.level.ratio)) - Math.abs(Math.log(a.level.ratio)));
  const worse = steps.filter(({ level }) => level.ratio > 1).length;
  const better = steps.length - worse;
  const headline = [worse && counted(worse, "slowdown"), better && counted(better, "speed-up")]
    .filter(Boolean).join(" and ") || "No lasting change";
  return [
    element("h1", "", `${headline} in ${counted(line.runs.length, "run")}`),
    hint(dotted(lineName(line), `${moment(line.runs[0].date)} to ${moment(latest.date)}`)),
    lines.length > 1 ? lineChooser() : "",
    element("div", "controls", element("span", "", "Latest: ", runLink("", latest)),
      outcome(latest)),
    element("h2", "", "Steps", element("small", "", "changes that lasted, newest first")),
    ...(steps.length ? shortList("steps", ["Benchmark", "Phase", ...STEP_HEADINGS], steps,
      ({ group, trend, index }) => [link(`trends/${group.page}`, group.name), trendName(trend),
        ...stepCells("", find, trend, index)])
      : [hint("None stands out from the noise. A step needs three runs or more on each side.")]),
    element("h2", "", "Trends"),
    ...shortList("trends", ["Benchmark", "Phase", "Recent runs", ">Latest", ">Last step"], trends,
      ({ group, trend }) => {
        const { ratio } = trend.levels[trend.levels.length - 1];
        return [trend === group.trends[0] ? link(`trends/${group.page}`, group.name) : "",
          trendName(trend), sparkline(trend),
          amount(trend.event, trend.points[trend.points.length - 1][1]),
          ratio ? badge(ratio > 1, change(ratio)) : ""];
      }, 100),
    element("h2", "", "Runs"),
    ...shortList("runs", ["Run", "Date", "Commit", "Subject", "Times against the baseline"],
      [...line.runs].reverse(),
      (run) => [runLink("", run), moment(run.date), commitOf(run), run.subject, outcome(run)]),
  ];
}

addEventListener("hashchange", redraw);
showPage("History", false, () => lines.length ? overview(chosenLine())
  : [element("h1", "", "No runs yet"), hint("phasescope bench --db adds one.")]);
