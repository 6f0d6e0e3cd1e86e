// The Now tab: what is broken and where, what is silenced, and what each policy cannot see.

import { h } from "./dom.js";
import { count } from "./format.js";
import { MaintenanceForm, maintenanceCard } from "./maintenance.js";
import { FILTERS, filters } from "./now_filters.js";
import { alert, button, chip, elements, empty, fold, icon, pager } from "./parts.js";
import { View } from "./view.js";
import { ICONS, silenceRow, snoozeMenu, violationRow } from "./violation.js";

const FIRST_PAGES = { offset: 0, calm: 0, silences: 0, offsets: {} };
const CALM = {
  unchecked: ["Cannot be checked", "plain", "eye-off-outline"],
  off: ["Switched off", "plain", "toggle-switch-off-outline"],
  holds: ["Not broken", "good", "check"],
};
/** Two taps that are this close, in milliseconds and in pixels, are one. */
const DOUBLE_TAP = { ms: 500, px: 30 };

export class NowView extends View {
  topic = "violations";
  selection = { ...FILTERS, group_by: "policy" };
  /** Where the page of each list begins. `offsets` has that of each group, by its key. */
  pages = FIRST_PAGES;
  form = new MaintenanceForm(this);
  #lastTap;

  load() {
    return this.ask("now", { ...this.selection, ...this.pages });
  }

  select(changes) {
    this.refresh({ selection: { ...this.selection, ...changes }, pages: FIRST_PAGES });
  }

  get isFiltered() {
    return Object.keys(FILTERS).some((key) => this.selection[key]);
  }

  /** Returns a click handler. What the first tap of two moves under the finger is not pressed. */
  tap = (message) => (event) => {
    const last = this.#lastTap;
    const distance = last && Math.hypot(event.x - last.x, event.y - last.y);
    const isSecond = last && event.timeStamp - last.timeStamp < DOUBLE_TAP.ms;
    this.#lastTap = event.detail ? event : null; // A key press has no detail.
    if (!(event.detail && isSecond && distance < DOUBLE_TAP.px)) this.send(message);
  };

  async send(message) {
    await this.attempt(this.hass.callWS(message));
    this.refresh();
  }

  content(now) {
    const turn = (list) => (offset) => this.refresh({ pages: { ...this.pages, [list]: offset } });
    const turnGroups = (offset) => {
      turn("offset")(offset);
      this.scrollIntoView();
    };
    const { answer, area, floor } = this.selection;
    const maintenance = now.policies && maintenanceCard(this, now);
    const isUnderMaintenance = now.maintenance.some((each) => each.is_active);
    return [
      now.mistakes.length &&
        alert(
          "critical",
          h("strong", `${count(now.mistakes.length, "mistake")} in the configuration`),
          now.mistakes.map(({ where, text }) => h("p", where && `${where}: `, text)),
        ),
      isUnderMaintenance && maintenance,
      (now.open || this.isFiltered) && filters(this, now),
      !now.selected && this.#summary(now),
      now.groups.items.map((group) => this.#group(group)),
      pager("Pages of groups", now.groups, turnGroups),
      !isUnderMaintenance && maintenance,
      now.silences.total &&
        card(
          "Silenced",
          now.silences.items.map((silence) => silenceRow(this, silence)),
          pager("Pages of silences", now.silences, turn("silences")),
        ),
      !(answer || area || floor) && [
        Object.entries(CALM).map(([status, [title]]) => {
          const policies = now.calm.items.filter((policy) => policy.status === status);
          return policies.length && card(title, policies.map(calmRow));
        }),
        pager("Pages of policies", now.calm, turn("calm")),
      ],
    ];
  }

  #summary({ open, policies, unchecked, switched_off, mistake_count }) {
    if (open) {
      const text = `${count(open, "violation is", "violations are")} hidden by the filters.`;
      return empty("filter-outline", "Nothing matches", text);
    }
    if (unchecked || mistake_count) {
      const [blind, words] = [unchecked - switched_off, ["policy", "policies"]];
      const title =
        (blind && `${count(blind, ...words)} cannot be checked`) ||
        (switched_off && `${count(switched_off, "policy is", "policies are")} switched off`) ||
        "Not everything is being checked";
      return empty("eye-off-outline", title, "Nothing that is being checked is broken.");
    }
    if (policies) {
      const text = `${count(policies, "policy is", "policies are")} being watched.`;
      return empty("check-circle-outline", "Nothing is broken", text);
    }
    const link = this.hass.user.is_admin && h("a", { href: "/house_rules/rules" }, "Add your first.");
    const text = "A policy says what must always or never be so. ";
    return empty("script-text-outline", "No policies yet", text, link);
  }

  #group(group) {
    const { key, title, subtitle, severity, policy, violations } = group;
    const turn = (offset) =>
      this.refresh({ pages: { ...this.pages, offsets: { ...this.pages.offsets, [key]: offset } } });
    const actions = [
      ...this.#groupActions(group),
      pager(`Pages of violations of ${title}`, violations, turn),
    ];
    return h(
      "section.card",
      { key: `${policy ? "policy" : "place"} ${key}`, "aria-label": title },
      h(
        "header",
        h(`span.sign.${severity}`, icon(ICONS[severity])),
        h("h2", title, subtitle && h("span.quiet", ` · ${subtitle}`)),
        violations.total > 1 && h("span.quiet", `${violations.total.toLocaleString()} open`),
        policy && chip(severity, severity),
      ),
      h(
        "ul.rows",
        violations.items.map((violation) => violationRow(this, violation, !policy)),
      ),
      actions.some(Boolean) && h("footer", actions),
      policy && notes(policy),
    );
  }

  #groupActions({ key, policy, acknowledged, violations: { total } }) {
    const type = "house_rules/acknowledge_group";
    const set = (to) => this.tap({ type, ...this.selection, group: key, acknowledged: to });
    const all = this.isFiltered ? `these ${total.toLocaleString()}` : "all";
    const isDone = acknowledged === total;
    const plan = () => this.form.open({ [`${this.selection.group_by}_id`]: [key] });
    return [
      total > 1 && button(`Acknowledge ${all}`, set(true), { "aria-disabled": isDone }),
      // A snooze is for a whole policy, so it would cover what the filters hide.
      total > 1 && policy && !this.isFiltered && snoozeMenu(this, "Snooze all…", key, {}),
      !policy && key && this.hass.user.is_admin && button("Maintenance…", plan),
      acknowledged > 1 &&
        button(`Undo ${count(acknowledged, "acknowledgement")}`, set(false), { class: "link" }),
    ];
  }
}

const card = (title, rows, ...more) =>
  h("section.card", { key: title, "aria-label": title }, h("h2", title), h("ul.rows", rows), more);

function calmRow(policy) {
  const [, tone, name] = CALM[policy.status];
  return h(
    "li",
    { key: policy.id },
    h("header", h(`span.sign.${tone}`, icon(name)), h("h3", policy.name)),
    notes(policy),
  );
}

function notes({ blind_to, unchecked_because }) {
  const lines = [
    ...unchecked_because.map((reason) => h("p.quiet", reason)),
    blind_to.total && blindness(blind_to),
  ];
  return lines.some(Boolean) && h("div.notes", lines);
}

export const blindness = (unseen) =>
  fold(
    "blind",
    `Blind to ${count(unseen.total, "entity", "entities")}`,
    h("p.quiet", "These are unavailable, or lack an area, an attribute or a number that it reads."),
    elements(unseen),
  );
