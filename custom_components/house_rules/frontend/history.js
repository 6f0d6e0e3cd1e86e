// The History tab: when each policy was broken, and which devices broke it most.

import { h } from "./dom.js";
import { count, duration, moment, secondsOf } from "./format.js";
import { choice, empty, fold, pager } from "./parts.js";
import { View } from "./view.js";
import { signature } from "./violation.js";

export const PERIODS = [
  [1 / 24, "Hour"],
  [1, "Day"],
  [7, "Week"],
  [30, "Month"],
];
const ENDINGS = {
  restored: "",
  unknown: ", until it could not be told",
  removed: ", until an edit",
  switched_off: ", until it was switched off",
};
const ANSWERS = {
  acknowledge: "Acknowledged",
  unacknowledge: "Acknowledgement undone",
  snooze: "Snoozed",
  maintenance: "Maintenance began",
  unsnooze: "Snooze or maintenance ended early",
};
const MOST_OFFENDERS = 5;

export class HistoryView extends View {
  topic = "violations";
  rest = 2000;
  days = 1;
  offset = 0;

  load() {
    return this.ask("history", { days: this.days, offset: this.offset });
  }

  content(history) {
    const { policies } = history;
    const periods = [...PERIODS, [365, "Year"]];
    const card = (policy) =>
      h(
        "section.card",
        { key: policy.policy, "aria-label": policy.name },
        h("h2", policy.name),
        record(this.hass, history, policy),
        policy.episodes &&
          fold(
            "latest",
            "Latest episodes",
            h(
              "ul.rows",
              policy.latest.map((e) => this.#episode(e)),
            ),
          ),
      );
    return [
      h(
        "div.filters",
        choice("Period", periods, this.days, (days) => this.refresh({ days, offset: 0 })),
      ),
      policies.items.map(card),
      !policies.total && empty("history", "No history yet", "It begins with your first policy."),
      pager("Pages of policies", policies, this.turn),
    ];
  }

  #episode({ message, blame_text, start, end, reason, answers }) {
    const length = end
      ? `for ${duration(secondsOf(end) - secondsOf(start))}${ENDINGS[reason] ?? ""}`
      : "still open";
    return h(
      "li",
      h("p", message),
      h("p.quiet", `${moment(this.hass, start)}, ${length}. ${blame_text}`),
      answers.map((each) => h("p.quiet", answerText(this.hass, each))),
    );
  }
}

function answerText(hass, { kind, until, by, time }) {
  const end = until ? `, until ${moment(hass, until)}` : "";
  return kind === "maintenance"
    ? `${ANSWERS[kind]}${signature(hass, { time })}${end}.${by ? ` ${by} set it.` : ""}`
    : `${ANSWERS[kind]}${signature(hass, { by, time })}${end}.`;
}

/** How a policy fared in a period, whether it was watched or replayed. */
export function record(hass, period, policy) {
  const { episodes, seconds_in_violation, worst_offenders } = policy;
  if (!episodes) {
    const caveat = policy.unchecked ? ", but it could not be fully checked" : "";
    return h("p.quiet", `No episode in this period${caveat}.`);
  }
  const total = `${count(episodes, "episode")}, broken for ${duration(seconds_in_violation)} in all`;
  return [
    h("p.quiet", total),
    timeline(hass, period, policy, total),
    worst_offenders.length && offenders(worst_offenders.slice(0, MOST_OFFENDERS)),
  ];
}

function timeline(hass, { start, end }, { spans, severity = "warning" }, total) {
  const [first, length] = [secondsOf(start), secondsOf(end) - secondsOf(start)];
  const percent = (time) => (100 * (secondsOf(time) - first)) / length;
  const bar = (span) => {
    const [left, right] = [percent(span.start), percent(span.end)];
    const during = `${moment(hass, span.start)} to ${moment(hass, span.end)}`;
    return h("span", {
      style: `left: min(${left}%, 100% - 3px); width: ${right - left}%`,
      title: `${count(span.episodes, "episode")}, ${during}`,
    });
  };
  const ticks = [0, 0.5, 1].map((share) => moment(hass, 1000 * (first + share * length)));
  return [
    h(
      `div.timeline.${severity}`,
      { role: "img", "aria-label": `Timeline: ${total}` },
      spans.map(bar),
    ),
    h(
      "div.axis.quiet",
      { "aria-hidden": "true" },
      ticks.map((text) => h("span", text)),
    ),
  ];
}

function offenders(worst) {
  const row = ({ names, rooms, episodes, seconds_in_violation }) =>
    h(
      "tr",
      h("td", names.join(", "), rooms.length && ` (${rooms.join(", ")})`),
      h("td", episodes.toLocaleString()),
      h("td", duration(seconds_in_violation)),
    );
  const heads = ["Worst offenders", "Episodes", "Time"].map((text) =>
    h("th", { scope: "col" }, text),
  );
  return h("table", h("thead", h("tr", heads)), h("tbody", worst.map(row)));
}
