/** The page's fixed words: its title, notices, legend and findings. */
import { chooseFinding } from "./actions.js";
import { button, byId, element, hint, refill } from "./dom.js";
import { LEGEND } from "./draw.js";
import { counted, duration, sentence } from "./format.js";
import { swatch } from "./painter.js";
import { state } from "./state.js";
import { head, ownThreads, windows } from "./trace.js";
import { CAUSE_MEANINGS } from "./words.js";

const wallTime = windows.start.reduce((sum, start, i) => sum + windows.end[i] - start, 0);

export function showTitle() {
  document.title = `${head.title} · phasescope`;
  byId("title").textContent = byId("title").title = head.title;
  byId("extent").textContent = [duration(wallTime), counted(ownThreads.length, "thread"),
    counted(head.cpus, "CPU")].join(" · ");
  byId("headline").textContent = head.headline;
  byId("notices").replaceChildren(...[
    head.notice,
    head.lostEvents ? `the recording lost ${counted(head.lostEvents, "event")}; that time is ` +
      "shown as unknown" : "",
    head.complete ? "" : "the trace is cut short or damaged",
    head.uncertain ? "there is enough unknown time to change the first finding" : "",
  ].filter(Boolean).map((words) => element("p", "", `${sentence(words)}.`)));
}

export function showFindings() {
  byId("legend").replaceChildren(...LEGEND.map(([ink, name]) => Object.assign(
    element("span", "", swatch(ink, 10, ink === "blocked" ? 2 : 10), name),
    { title: CAUSE_MEANINGS[ink] ?? "" })));
  const cards = head.findings.map(({ cause, lost, story, remedy }, number) => {
    const card = button("finding", () => chooseFinding(number),
      element("span", "cause", swatch(cause), cause,
        element("b", "", `${(lost / wallTime).toFixed(2)} CPUs`)),
      element("span", "story", story), element("span", "remedy", remedy));
    card.ariaPressed = String(number === state.finding);
    return card;
  });
  refill(byId("findings"), cards.length ? cards : [hint("No loss is large enough to name.")]);
}
