// The Now tab: what is broken, where, since when and by whom, and what each policy cannot see.

import { h } from "./dom.js";
import { count, moment } from "./format.js";
import { alert, button, chip, element, elements, empty, fold, icon, pager } from "./parts.js";
import { View } from "./view.js";

const SNOOZES = { 1: "1 hour", 8: "8 hours", 24: "1 day", 168: "1 week" };
const ICONS = { info: "information-outline", warning: "alert-outline", critical: "alert-octagon" };

export class NowView extends View {
  topic = "violations";
  offset = 0;
  /** By policy, where its page of violations begins. */
  offsets = {};

  load() {
    return this.ask("now", { offset: this.offset, offsets: this.offsets });
  }

  content({ policies, broken, unchecked, mistakes }) {
    const having = (status) => policies.items.filter((policy) => policy.status === status);
    const list = (title, items) =>
      items.length &&
      h(
        "section.card",
        { key: title, "aria-label": title },
        h("h2", title),
        h(
          "ul.rows",
          items.map((p) => this.#calm(p)),
        ),
      );
    return [
      mistakes.length &&
        alert(
          "critical",
          h("strong", `${count(mistakes.length, "mistake")} in the configuration`),
          mistakes.map(({ where, text }) => h("p", where && `${where}: `, text)),
        ),
      !broken && this.#summary(policies.total, unchecked, mistakes.length),
      having("broken").map((p) => this.#broken(p)),
      list("Cannot be checked", having("unchecked")),
      list("Not broken", having("holds")),
      pager("Pages of policies", policies, this.turn),
    ];
  }

  #summary(total, unchecked, mistakes) {
    if (unchecked || mistakes) {
      const title = unchecked
        ? `${count(unchecked, "policy", "policies")} cannot be checked`
        : "Not everything is being checked";
      return empty("eye-off-outline", title, "Nothing that can be checked is broken.");
    }
    if (total) {
      const text = `${count(total, "policy is", "policies are")} being watched.`;
      return empty("check-circle-outline", "Nothing is broken", text);
    }
    const link = h("a", { href: "/house_rules/rules" }, "Add your first.");
    const text = "A policy says what must always or never be so. ";
    return empty("script-text-outline", "No policies yet", text, link);
  }

  #broken(policy) {
    const { id, name, severity, violations } = policy;
    const turn = (offset) => this.refresh({ offsets: { ...this.offsets, [id]: offset } });
    return h(
      "section.card",
      { key: id, "aria-label": name },
      h(
        "header",
        h(`span.sign.${severity}`, icon(ICONS[severity])),
        h("h2", name),
        chip(severity, severity),
      ),
      h(
        "ul.rows",
        violations.items.map((violation) => this.#violation(id, violation)),
      ),
      violations.total > 1 &&
        h(
          "footer",
          button("Acknowledge all", () => this.#act("acknowledge", id, {})),
          this.#snooze("Snooze all…", id, {}),
          pager(`Pages of violations of ${name}`, violations, turn),
        ),
      this.#notes(policy),
    );
  }

  #violation(policy, violation) {
    const { binding, message, start, acknowledged, snoozed_until, elements } = violation;
    const unchecked = violation.unchecked_since;
    const areas = [...new Set(elements.map(({ area }) => area).filter(Boolean))];
    return h(
      "li.split",
      { key: JSON.stringify(binding) },
      h(
        "div",
        h("p.lead", unchecked ? `When last seen: ${message}` : message),
        h(
          "p.quiet",
          [...areas, `Since ${moment(this.hass, start)}`].join(" · "),
          unchecked && chip("warning", `Unchecked since ${moment(this.hass, unchecked)}`),
          acknowledged && chip("plain", "Acknowledged"),
          snoozed_until && chip("plain", `Snoozed until ${moment(this.hass, snoozed_until)}`),
        ),
        h(
          "ul.facts",
          elements.map((each) => h("li", element(each), this.#blame(each))),
        ),
      ),
      h(
        "div.actions",
        acknowledged
          ? button("Undo", () => this.#undo(policy, binding))
          : button("Acknowledge", () => this.#act("acknowledge", policy, binding)),
        this.#snooze("Snooze…", policy, binding),
      ),
    );
  }

  #blame({ blame }) {
    if (!blame) return null;
    const who = blame.by === "person" ? blame.name : `the ${blame.by} “${blame.name}”`;
    return h("span.quiet", ` set by ${who} at ${moment(this.hass, blame.time)}`);
  }

  #snooze(label, policy, binding) {
    const close = ({ target }) => {
      const menu = target.closest("details");
      menu.open = false;
      menu.firstChild.focus();
    };
    const onkeydown = (event) => void (event.key === "Escape" && close(event));
    const snooze = (hours) => (event) => {
      close(event);
      this.#act("snooze", policy, binding, { duration: { hours } });
    };
    const options = Object.entries(SNOOZES).map(([hours, text]) => button(text, snooze(+hours)));
    return h("details.menu", { onkeydown }, h("summary", label), h("div", options));
  }

  #calm(policy) {
    return h(
      "li",
      { key: policy.id },
      h(
        "header",
        policy.status === "unchecked"
          ? h("span.sign.plain", icon("eye-off-outline"))
          : h("span.sign.good", icon("check")),
        h("h3", policy.name),
      ),
      this.#notes(policy),
    );
  }

  #notes({ id, silences, blind_to, unchecked_because }) {
    const notes = [
      ...silences.map((silence) => this.#silence(id, silence)),
      ...unchecked_because.map((reason) => h("p.quiet", reason)),
      blind_to.total && blindness(blind_to),
    ];
    return notes.some(Boolean) && h("div.notes", notes);
  }

  #silence(policy, { type, until, elements, binding }) {
    const what = type === "snooze" ? "Snoozed" : "Acknowledged in advance";
    const whom = elements.length ? ` for ${elements.map(({ name }) => name).join(", ")}` : "";
    return h(
      "p.quiet",
      `${what}${whom} until ${moment(this.hass, until)}. `,
      button("Undo", () => this.#undo(policy, binding), { class: "link" }),
    );
  }

  #undo(policy, binding) {
    this.#act("snooze", policy, binding, { duration: 0 });
  }

  async #act(service, policy, binding, data) {
    const call = { domain: "house_rules", service, service_data: { policy, binding, ...data } };
    await this.attempt(this.hass.callWS({ type: "call_service", ...call }));
    this.refresh();
  }
}

export const blindness = (unseen) =>
  fold(
    "blind",
    `Blind to ${count(unseen.total, "entity", "entities")}`,
    h("p.quiet", "These are unavailable, or lack an area, an attribute or a number that it reads."),
    elements(unseen),
  );
