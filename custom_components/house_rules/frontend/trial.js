// The three questions that are answered about a policy before it is saved.

import { understood } from "./conflicts.js";
import { h } from "./dom.js";
import { findingCard } from "./finding.js";
import { count, duration, moment } from "./format.js";
import { PERIODS, record } from "./history.js";
import { blindness } from "./now.js";
import { alert, busy, choice, icon } from "./parts.js";
import { messageOf } from "./view.js";

export class Trial {
  #view;
  #days = 7;
  /** By command, the `answer` or `error` once there is one. */
  #outcomes = {};

  constructor(view, text) {
    [this.#view, this.text] = [view, text];
    this.#run("check");
    this.#run("replay", { days: this.#days });
    this.#run("analyse");
  }

  get isAnswered() {
    return Object.values(this.#outcomes).every(({ answer, error }) => answer || error);
  }

  async #run(command, fields) {
    const outcome = (this.#outcomes[command] = {});
    try {
      outcome.answer = await this.#view.ask(`draft/${command}`, { yaml: this.text, ...fields });
    } catch (error) {
      outcome.error = messageOf(error);
    }
    this.#view.draw();
  }

  content() {
    const choose = (days) => {
      this.#run("replay", { days });
      this.#days = days;
      this.#view.draw();
    };
    const section = (title, ...content) =>
      h("section.card", { key: title, "aria-label": title }, h("h2", title), content);
    return [
      section("Does it hold now?", this.#outcome("check", "Checking…", present)),
      section(
        "Would it have fired?",
        choice("Period", PERIODS, this.#days, choose),
        this.#outcome("replay", "Replaying the recorded history…", past),
      ),
      section("Can automations break it?", this.#outcome("analyse", "Analysing…", future)),
    ];
  }

  #outcome(command, waiting, show) {
    const { answer, error } = this.#outcomes[command];
    if (error) return alert("critical", error);
    return answer ? show(answer, this.#view.hass) : busy(waiting);
  }
}

function present({ policies }) {
  return policies.map(({ name, violations, blind_to, unchecked_because, for: delay }) => {
    const { total, items } = violations;
    const isUnsure = unchecked_because.length > 0;
    const calm = isUnsure ? "It cannot be checked" : "Nothing breaks it";
    return [
      policies.length > 1 && h("h3", name),
      sign(total, isUnsure, total ? `No: ${count(total, "violation")}` : calm),
      unchecked_because.map((reason) => h("p.quiet", reason)),
      h(
        "ul.facts",
        items.map((message) => h("li", message)),
      ),
      total && delay && h("p.quiet", `An episode starts once one has lasted ${duration(delay)}.`),
      blind_to.total && blindness(blind_to),
    ];
  });
}

function past(replay, hass) {
  const { start, policies, gaps, episodes_omitted } = replay;
  if (!start) return h("p.quiet", "Nothing was recorded in this period.");
  const what = episodes_omitted ? "The timeline has the latest episodes" : "From what was recorded";
  return [
    policies.map((policy) => [
      policies.length > 1 && h("h3", policy.name),
      record(hass, replay, policy),
    ]),
    h("p.quiet", `${what}, since ${moment(hass, start)}.`),
    gaps.map(({ cause }) => alert("info", cause)),
  ];
}

function future({ findings: { total, items }, gaps, ...coverage }, hass) {
  const verdict = total ? `${count(total, "conflict")} found` : "No conflict found";
  const first = `These are the first ${items.length}`;
  return [
    sign(total, gaps.length > 0, total > items.length ? `${verdict}. ${first}` : verdict),
    items.map((finding) => findingCard(hass, finding, {})),
    gaps.map((cause) => alert("info", cause)),
    h("p.quiet", understood(coverage)),
  ];
}

function sign(isBad, isUnsure, text) {
  const calm = isUnsure ? ["plain", "eye-off-outline"] : ["good", "check"];
  const [style, symbol] = isBad ? ["warning", "alert-outline"] : calm;
  return h("header", h(`span.sign.${style}`, icon(symbol)), h("p.lead", text));
}
