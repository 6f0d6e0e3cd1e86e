// A violation's row in the Now tab, with its answers, and a silence's row.

import { h } from "./dom.js";
import { moment } from "./format.js";
import { button, chip, element } from "./parts.js";

export const ICONS = {
  info: "information-outline",
  warning: "alert-outline",
  critical: "alert-octagon",
};
const LINK = { class: "link" };
const SNOOZES = { 1: "1 hour", 8: "8 hours", 24: "1 day", 168: "1 week" };

/** Returns " by Ann at 10:02", as far as that is known. */
export const signature = (hass, { by, time }) =>
  `${by ? ` by ${by}` : ""}${time ? ` at ${moment(hass, time)}` : ""}`;

export function violationRow(view, violation, namesPolicy) {
  const { policy, binding, message, start, acknowledged, own_snooze, severity } = violation;
  const { hass } = view;
  const unchecked = violation.unchecked_since;
  const episode = { policy: policy.id, binding };
  const set = (to) => view.tap({ type: "house_rules/acknowledge", ...episode, acknowledged: to });
  const answers = [
    acknowledged &&
      h(
        "p.quiet",
        { key: "acknowledged" },
        `Acknowledged${signature(hass, violation.acknowledgement)}. `,
        button("Undo", set(false), LINK),
      ),
    own_snooze &&
      h(
        "p.quiet",
        { key: "own" },
        `${described(hass, { kind: "snooze", ...own_snooze })}. `,
        button("Undo", view.tap({ type: "house_rules/undo_own_snooze", ...episode }), LINK),
      ),
    ...violation.snoozes.map((snooze) => snoozeLine(view, snooze, binding)),
    ...violation.maintenance.map(({ end, comment }) =>
      h("p.quiet", `Under maintenance until ${moment(hass, end)}${comment && `: ${comment}`}`),
    ),
  ];
  return h(
    "li.split",
    { key: JSON.stringify([policy.id, binding]) },
    h(
      "div",
      h("p.lead", unchecked ? `When last seen: ${message}` : message),
      h(
        "p.quiet",
        namesPolicy && `${policy.name} · `,
        `Since ${moment(hass, start)}`,
        namesPolicy && severity !== "warning" && chip(severity, severity),
        unchecked && chip("warning", `Unchecked since ${moment(hass, unchecked)}`),
      ),
      h(
        "ul.facts",
        violation.elements.map((each) => h("li", element(each), blame(hass, each))),
      ),
    ),
    h(
      "div.actions",
      button("Acknowledge", set(true), { "aria-disabled": acknowledged }),
      snoozeMenu(view, "Snooze…", policy.id, binding),
    ),
    answers.some(Boolean) && h("div.answers", answers),
  );
}

export function snoozeMenu(view, label, policy, binding) {
  const close = ({ target }) => {
    const menu = target.closest("details");
    menu.open = false;
    menu.firstChild.focus();
  };
  const onkeydown = (event) => void (event.key === "Escape" && close(event));
  const snooze = (hours) => (event) => {
    close(event);
    const call = { type: "call_service", domain: "house_rules", service: "snooze" };
    view.tap({ ...call, service_data: { policy, binding, duration: { hours } } })(event);
  };
  const options = Object.entries(SNOOZES).map(([hours, text]) => button(text, snooze(+hours)));
  return h("details.menu", { onkeydown }, h("summary", label), h("div", options));
}

export function silenceRow(view, silence) {
  const { kind, policy, elements, names } = silence;
  return h(
    "li",
    { key: JSON.stringify([kind, policy.id, elements]) },
    h("p", [policy.name, names.join(", ")].filter(Boolean).join(": ")),
    h("p.quiet", `${described(view.hass, silence)}. `, undo(view, silence)),
  );
}

/** A snooze that covers other violations too is undone in the list of silences. */
function snoozeLine(view, snooze, binding) {
  const isOwn = snooze.elements.length === new Set(Object.values(binding)).size;
  return h(
    "p.quiet",
    { key: JSON.stringify(snooze.elements) },
    described(view.hass, snooze),
    isOwn ? [". ", undo(view, snooze)] : ", along with others.",
  );
}

function described(hass, silence) {
  const what = silence.kind === "snooze" ? "Snoozed" : "Acknowledged in advance";
  return `${what}${signature(hass, silence)}, until ${moment(hass, silence.until)}`;
}

function undo(view, { kind, policy, elements }) {
  const message = { type: "house_rules/undo", policy: policy.id, kind, elements };
  return button("Undo", view.tap(message), LINK);
}

function blame(hass, { blame }) {
  if (!blame) return null;
  const who = blame.by === "person" ? blame.name : `the ${blame.by} “${blame.name}”`;
  return h("span.quiet", ` set by ${who} at ${moment(hass, blame.time)}`);
}
