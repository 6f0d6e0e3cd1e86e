// Try a policy: its mistakes and sets as it is typed, and on request, what it would do.

import { understood } from "./conflicts.js";
import { h } from "./dom.js";
import { editor, selectLine } from "./editor.js";
import { findingCard } from "./finding.js";
import { count, duration, moment } from "./format.js";
import { PERIODS, record } from "./history.js";
import { blindness } from "./now.js";
import { alert, busy, button, choice, copyButton, elements, icon } from "./parts.js";
import { messageOf, View } from "./view.js";

const EXAMPLE = `- id: my_policy
  name: No cooling with a window open
  forall:
    window:
      device_class: window
    ac:
      domain: climate
  never: >
    window.state in ['on', 'open']
    and ac.state == 'cool'
`;
const TYPING_PAUSE_MS = 400;
const STORAGE_KEY = "house-rules-draft";

export class DraftView extends View {
  /** Any change to a set's members leads to an analysis, so this topic covers it. */
  topic = "conflicts";
  text = sessionStorage.getItem(STORAGE_KEY) ?? EXAMPLE;
  days = 7;
  /** The text that was last tried, and by command, the `answer` or `error` once there is one. */
  #tried = null;
  #outcomes = {};
  #pause;

  async load() {
    const yaml = this.text;
    return { yaml, ...(await this.ask("draft/read", { yaml })) };
  }

  content({ policies, mistakes, warnings, sets }) {
    const notes = [
      ...warnings.map((each) => ({ ...each, tone: "warning" })),
      ...mistakes.map((each) => ({ ...each, tone: "critical" })),
    ];
    return [
      h(
        "div.columns",
        h(
          "section.card",
          h("h2", "Policy"),
          editor({
            text: this.text,
            marks: new Map(notes.map(({ line, tone }) => [line, tone])),
            oninput: (text) => this.#type(text),
            onsubmit: () => this.#try(),
          }),
          h(
            "div",
            { id: "mistakes", "aria-live": "polite" },
            notes.map((n) => this.#note(n)),
          ),
          h(
            "footer",
            button("Try it", () => this.#try(), { class: "filled", title: "Ctrl+Enter" }),
            copyButton(this.text),
          ),
          h("p.quiet", "Nothing is saved. To keep a policy, copy it into your configuration."),
        ),
        h(
          "section.card",
          { "aria-label": "Sets" },
          h("h2", "What it is about"),
          members(sets, policies),
        ),
      ),
      this.#tried !== null && this.#results(),
    ];
  }

  #note({ line, text, tone }) {
    const show = () => selectLine(this.querySelector("textarea"), line);
    return h(
      `div.alert.${tone}`,
      line && [button(`Line ${line}`, show, { class: "link" }), ": "],
      text,
    );
  }

  #type(text) {
    this.text = text;
    sessionStorage.setItem(STORAGE_KEY, text);
    this.draw();
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => this.refresh(), TYPING_PAUSE_MS);
  }

  async #try() {
    const reading = await this.attempt(this.load());
    if (!reading) return;
    this.data = reading;
    if (reading.mistakes.length || !reading.policies.length) {
      this.querySelector("textarea").focus();
    } else {
      this.#tried = reading.yaml;
      this.#run("check");
      this.#run("replay", { days: this.days });
      this.#run("analyse");
    }
    this.draw();
  }

  async #run(command, fields) {
    const outcome = (this.#outcomes[command] = {});
    try {
      outcome.answer = await this.ask(`draft/${command}`, { yaml: this.#tried, ...fields });
    } catch (error) {
      outcome.error = messageOf(error);
    }
    this.draw();
  }

  #results() {
    const choose = (days) => {
      this.#run("replay", { days });
      Object.assign(this, { days }).draw();
    };
    const section = (title, ...content) =>
      h("section.card", { key: title, "aria-label": title }, h("h2", title), content);
    return [
      this.#tried !== this.text &&
        alert("info", "What follows is for an earlier version of the text."),
      section("Does it hold now?", this.#outcome("check", "Checking…", present)),
      section(
        "Would it have fired?",
        choice("Period", PERIODS, this.days, choose),
        this.#outcome("replay", "Replaying the recorded history…", past),
      ),
      section("Can automations break it?", this.#outcome("analyse", "Analysing…", future)),
    ];
  }

  #outcome(command, waiting, show) {
    const { answer, error } = this.#outcomes[command];
    if (error) return alert("critical", error);
    return answer ? show(answer, this.hass) : busy(waiting);
  }
}

function members(sets, policies) {
  if (!sets.length) {
    return h(
      "p.quiet",
      policies.length ? "It has no sets." : "That shows once there is a policy with no mistakes.",
    );
  }
  return sets.map((set) => [
    h("h3", set.name, h("span.quiet", ` · ${count(set.total, "match", "matches")}`)),
    set.total ? elements(set) : alert("warning", "Nothing matches this set."),
  ]);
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
