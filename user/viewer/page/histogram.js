/** The Durations panel: how long the selection's phases, runs and waits lasted. */
import { goTo, zoomTo } from "./actions.js";
import { button, choices, definitions, element, hint } from "./dom.js";
import { duration, grouped } from "./format.js";
import { state, update } from "./state.js";
import { eachPiece, selectedTimes } from "./totals.js";
import { BLOCKED, RUNNABLE, RUNNING, kinds, ownThreads } from "./trace.js";

/** @type {Record<string, number>} */
const STATES_BY_NAME = { Running: RUNNING, Queued: RUNNABLE, Blocked: BLOCKED };
const BINS_PER_DECADE = 5;
const LEAST_BINS = 15;

/** Each bin keeps its longest piece. @param {string} subject */
function binDurations(subject) {
  const times = selectedTimes();
  const wanted = STATES_BY_NAME[subject];
  const bins = Array.from({ length: 20 * BINS_PER_DECADE },
    () => ({ count: 0, sum: 0, longest: 0, start: 0, row: "" }));
  for (const { id, states, lanes } of ownThreads) {
    (wanted ? [states] : lanes).forEach((series, depth) => {
      const row = wanted ? `t${id}` : `t${id}.${depth}`;
      let last = -1;
      eachPiece(series, times, (i) => {
        const kind = series.kinds[i];
        if (!kind || i === last) return;
        if (wanted && kinds.state[kind] !== wanted) return;
        if (!wanted && state.phase && kinds.phase[kind] !== state.phase) return;
        last = i;
        const length = series.edges[i + 1] - series.edges[i];
        const bin = bins[Math.floor(Math.log10(Math.max(length, 1)) * BINS_PER_DECADE)];
        bin.count++;
        bin.sum += length;
        if (length > bin.longest)
          Object.assign(bin, { longest: length, start: series.edges[i], row });
      });
    });
  }
  return bins;
}

/** @param {ReturnType<typeof binDurations>} bins */
function histogramOf(bins) {
  const used = [...bins.keys()].filter((i) => bins[i].count);
  const spare = Math.max(0, LEAST_BINS - (used[used.length - 1] - used[0])) >> 1;
  const first = Math.max(0, used[0] - spare);
  const tallest = Math.max(...bins.map((bin) => bin.count));
  /** @param {number} i */
  const edge = (i) => duration(10 ** ((first + i) / BINS_PER_DECADE));
  return element("div", "histogram", ...bins.slice(first, used[used.length - 1] + spare + 1).map(
    ({ count, longest, start, row }, i) => {
      const bar = element("i");
      bar.style.height = `${count && Math.max(2, (100 * count) / tallest)}px`;
      const column = button("", () => {
        zoomTo(start, start + longest);
        goTo(start, row);
      }, element("b", "", count ? grouped(count) : ""), bar,
      element("span", "", (first + i) % BINS_PER_DECADE ? "" : edge(i)));
      column.disabled = !count;
      column.title = `${grouped(count)} from ${edge(i)} to ${edge(i + 1)}`;
      return column;
    }));
}

export function durationsPanel() {
  const subjects = Object.keys(STATES_BY_NAME);
  if (ownThreads.some(({ lanes }) => lanes.length)) subjects.unshift("Phases");
  const subject = subjects.includes(state.durations) ? state.durations : subjects[0];
  const bins = binDurations(subject);
  const count = bins.reduce((sum, bin) => sum + bin.count, 0);
  const bar = element("div", "bar",
    choices(subjects, subject, (durations) => update({ durations })),
    hint(count ? "Click a bar to go to its longest." : "The selection has none."));
  if (!count) return [bar];
  return [element("div", "grow", bar, histogramOf(bins)), definitions([
    ["Count", grouped(count)],
    ["Mean", duration(bins.reduce((sum, bin) => sum + bin.sum, 0) / count)],
    ["Longest", duration(Math.max(...bins.map((bin) => bin.longest)))],
  ])];
}
