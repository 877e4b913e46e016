/** The Flame graph panel: the selection's samples, or its waits, by stack. */
import { button, choices, element, hint } from "./dom.js";
import { duration, percent } from "./format.js";
import { state, update } from "./state.js";
import { holds, kindTotals, selectedTimes } from "./totals.js";
import { callFrames, contextsIn, kinds, samples, texts } from "./trace.js";

/** @typedef {{name: string, own: boolean, ns: number, callees: Map<number, Flame>}} Flame */

const LEAST_SHARE = 0.003;
const FRAME_HEIGHT = 18;

/** The time in each stack. With a phase chosen, only its own threads and helpers count. */
function stackTimes() {
  const times = selectedTimes();
  const inside = state.phase ? contextsIn(state.phase) : null;
  const ns = new Float64Array(callFrames.name.length);
  if (state.flame === "Blocked") {
    kindTotals(times).ns.forEach((time, kind) => {
      if (!inside || inside[kinds.context[kind]]) ns[kinds.stack[kind]] += time;
    });
  } else {
    samples.time.forEach((time, i) => {
      if (holds(times, time) && (!inside || inside[samples.context[i]]))
        ns[samples.stack[i]] += samples.period[i];
    });
  }
  return ns;
}

/** A caller's number is lower than its callees'. @param {Float64Array} ns */
function mergeStacks(ns) {
  ns[0] = 0;
  for (let i = ns.length - 1; i > 0; i--) ns[callFrames.caller[i]] += ns[i];
  /** @type {Flame[]} */
  const merged = [{ name: "all", own: false, ns: ns[0], callees: new Map() }];
  for (let i = 1; i < ns.length; i++) {
    if (!ns[i]) continue;
    const { callees } = merged[callFrames.caller[i]];
    const name = callFrames.name[i];
    merged[i] = callees.get(name) ??
      { name: texts[name], own: callFrames.own[i] > 0, ns: 0, callees: new Map() };
    merged[i].ns += ns[i];
    callees.set(name, merged[i]);
  }
  return merged[0];
}

/** @param {HTMLElement} graph @param {Flame} root @param {Flame} focus */
function showFlames(graph, root, focus) {
  const query = state.search.toLowerCase();
  let depthReached = 0;
  /** @param {Flame} flame @param {number} left @param {number} depth */
  const add = (flame, left, depth) => {
    const box = button(flame.own ? "own" : "", () => {
      showFlames(graph, root, flame === focus ? root : flame);
      graph.querySelector("button")?.focus();
    }, flame.name);
    box.classList.toggle("match", query !== "" && flame.name.toLowerCase().includes(query));
    box.title = `${flame.name}\n${duration(flame.ns)}, ${percent(flame.ns, root.ns)}`;
    Object.assign(box.style, { left: `${(100 * left) / focus.ns}%`,
      width: `${(100 * flame.ns) / focus.ns}%`, top: `${depth * FRAME_HEIGHT}px` });
    graph.append(box);
    depthReached = Math.max(depthReached, depth);
    for (const callee of [...flame.callees.values()].sort((a, b) => b.ns - a.ns)) {
      if (callee.ns >= focus.ns * LEAST_SHARE) add(callee, left, depth + 1);
      left += callee.ns;
    }
  };
  graph.replaceChildren();
  add(focus, 0, 0);
  graph.style.height = `${(depthReached + 1) * FRAME_HEIGHT}px`;
}

export function flamePanel() {
  const root = mergeStacks(stackTimes());
  const graph = element("div", "flames");
  if (root.ns) showFlames(graph, root, root);
  const measure = state.flame === "Blocked" ? "of waits with a stack" : "estimated from samples";
  return [element("div", "wide",
    element("div", "bar",
      choices(["Running", "Blocked"], state.flame, (flame) => update({ flame })),
      hint(root.ns ? `${duration(root.ns)} ${measure}. Click a function to zoom in, and the top ` +
        "one to zoom out." : "The selection has no stacks of this kind.")),
    graph)];
}
