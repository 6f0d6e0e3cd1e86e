// One finding: what it is, how it comes about, and what would fix it.

import { diagram } from "./diagram.js";
import { h } from "./dom.js";
import { automationLink, fixFold, prose } from "./fix.js";
import { count, moment } from "./format.js";
import { alert, chip, element, fold, icon } from "./parts.js";

const CERTAINTY = { confirmed: "critical", certain: "warning", possible: "plain" };
const OUTCOMES = { shown: "warning", not_shown: "good", not_tried: "info" };
const STEP_ICONS = { outside: "flash", run: "robot", wait: "timer-sand" };

/** A finding that unfolds. `actions` go at its foot, and `fixFooter(fix)` below each fix. */
export function findingCard(hass, finding, { open, actions, fixFooter }) {
  const { id, title, summary, certainty, severity, trial, fixes } = finding;
  return h(
    "details.card.finding",
    { key: id, open: open ? "" : null },
    h(
      "summary",
      h(
        "div",
        h(
          "header",
          h("h2", title),
          severity === "critical" && chip("critical", "critical policy"),
          finding.on_request ? chip("plain", "risk") : chip(CERTAINTY[certainty], certainty),
        ),
        h("p", prose(summary)),
        evidence(hass, finding),
        finding.same_cause_as && h("p.quiet", "Another conflict has the same cause."),
      ),
    ),
    h("div.columns", diagram(finding), witness(finding)),
    trial && sandbox(trial),
    fixes.length && h("h3", fixes.length > 1 ? "Any one of these fixes it" : "A fix"),
    fixes.map((fix, index) => fixFold(fix, { open: !index, footer: fixFooter?.(fix) })),
    !fixes.length && finding.advice && [h("h3", "What to do"), h("p", prose(finding.advice))],
    h("h3", "Where"),
    places(finding),
    actions && h("footer", actions),
  );
}

function evidence(hass, { history, seen, last_seen }) {
  if (history) return h("p", h("strong", history));
  const times = seen > 1 ? `${count(seen, "time")}, last` : "once,";
  return seen && h("p.quiet", `Seen ${times} at ${moment(hass, last_seen)}`);
}

function witness({ witness: { lines, events }, summary, seen }) {
  const types = new Map(events.map(({ text, type }) => [text, type]));
  const step = (text) =>
    h("li", h("span.dot", icon(STEP_ICONS[types.get(text)] ?? "circle-medium")), h("span", text));
  const steps = lines.filter((text) => text !== summary).map(step);
  const title = seen && !events.length ? "What was seen" : "For example";
  return steps.length && h("div", h("h3", title), h("ol.steps", steps));
}

function sandbox({ outcome, verdict, timeline }) {
  const rows = timeline.map(({ time, text }) => h("li", h("code", time), h("span", text)));
  return alert(
    OUTCOMES[outcome],
    h("p", verdict),
    rows.length && fold("trial", "What happened in the sandbox", h("ol.log", rows)),
  );
}

function places({ automations, entities, locations }) {
  const lines = new Map();
  for (const { file, line } of locations) lines.set(file, [...(lines.get(file) ?? []), line]);
  const files = [...lines].map(
    ([file, its]) =>
      `${file}, line${its.length > 1 ? "s" : ""} ${its.sort((a, b) => a - b).join(", ")}`,
  );
  return [
    h(
      "ul.tags",
      automations.map((each) => h("li", icon("pencil-outline"), automationLink(each))),
      entities.map((each) => h("li", element(each))),
    ),
    h("p.quiet", files.join(" · ")),
  ];
}
