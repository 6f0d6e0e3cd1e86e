// Rules: every policy with its switch, the ways to begin a new one, and the editor.

import { h } from "./dom.js";
import { Draft } from "./draft.js";
import { count, duration } from "./format.js";
import { loadHaElements } from "./ha_elements.js";
import { alert, busy, button, chip, empty, fold, icon, pager, toast } from "./parts.js";
import { View } from "./view.js";

const EXAMPLE = `id: my_policy
name: No cooling with a window open
forall:
  window:
    device_class: window
  ac:
    domain: climate
never: window.state in ['on', 'open'] and ac.state == 'cool'
`;
const BEGINNINGS = [
  {
    symbol: "home-group",
    title: "Kinds of device",
    about: "Never any window open while any thermostat cools, room by room.",
    draft: { text: 'name: ""\nforall: {}\n' },
  },
  {
    symbol: "format-list-checks",
    title: "Conditions",
    about: "Never this while that, with the conditions that automations have.",
    draft: { text: 'name: ""\nnever: []\n' },
  },
  {
    symbol: "code-braces",
    title: "YAML",
    about: "Type a policy, or paste a recipe from the manual.",
    draft: { text: EXAMPLE, mode: "yaml" },
  },
];
const SEARCHABLE_FROM = 8;

export class RulesView extends View {
  /** Any change to the policies leads to an analysis, so this topic covers it. */
  topic = "conflicts";
  offset = 0;
  search = "";
  /** The policy that is being edited. Undefined until the session's has been looked for. */
  draft;
  /** Null in the list. While a beginning is being chosen, it has `starters` once they come. */
  adding = null;
  #hass;
  #frame = null;

  get hass() {
    return this.#hass;
  }

  /** Home Assistant's elements show states and translations, so they follow each change. */
  set hass(hass) {
    this.#hass = hass;
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      if (this.isConnected) this.draw();
    });
  }

  async load() {
    const asked = { offset: this.offset, search: this.search };
    const [answer] = await Promise.all([this.ask("rules", asked), loadHaElements(this.hass)]);
    if (this.draft === undefined) this.draft = Draft.restore(this);
    return answer;
  }

  content(answer) {
    if (this.draft) return this.draft.content();
    return this.adding ? this.#beginnings() : this.#list(answer);
  }

  edit(draft) {
    this.#show({ draft: new Draft(this, draft), adding: null });
  }

  closeDraft(news) {
    if (news) toast(this, news);
    this.#show({ draft: null });
    this.refresh();
  }

  #show(state) {
    Object.assign(this, state).draw();
    this.scrollIntoView();
  }

  #list({ policies, total }) {
    const oninput = ({ target }) => this.refresh({ search: target.value, offset: 0 });
    const search = { type: "search", placeholder: "Search", "aria-label": "Search the rules" };
    return [
      h(
        "div.filters",
        button("Add a rule", () => this.#add(), { class: "filled" }),
        (total >= SEARCHABLE_FROM || this.search) &&
          h("input", { ...search, value: this.search, oninput }),
      ),
      policies.total
        ? h(
            "ul.card.rules",
            policies.items.map((policy) => this.#row(policy)),
          )
        : total
          ? empty("magnify", "No rule matches", "Search by name or id.")
          : empty("text-box-plus-outline", "No rules yet", "A rule says what must never be so."),
      pager("Pages of rules", policies, this.turn),
    ];
  }

  #row(policy) {
    const { id, name, yaml, where, severity, mistakes } = policy;
    const edit = () => this.edit({ text: yaml, opened: { id, yaml } });
    const stateObj = this.hass.states[policy.switch];
    const toggle = { ".hass": this.hass, ".stateObj": stateObj };
    return h(
      "li",
      { key: `${id} ${where}`, "aria-label": name },
      h(
        "div",
        h("p.lead", name, severity && chip(severity, severity)),
        severity && h("p.quiet", facts(policy)),
        yaml === null && h("p.quiet", `Read-only: it is in ${where ?? "your YAML"}.`),
        mistakes.map((text) => alert("critical", text)),
      ),
      yaml !== null && button("Edit", edit),
      stateObj && h("ha-entity-toggle", toggle),
    );
  }

  async #add() {
    const adding = {};
    this.#show({ adding });
    Object.assign(adding, { starters: [] }, await this.attempt(this.ask("rules/starters")));
    this.draw();
  }

  #beginnings() {
    const { starters } = this.adding;
    const back = { class: "round", "aria-label": "All rules" };
    const tile = ({ symbol, title, about, draft }) =>
      h(
        "button.tile",
        { onclick: () => this.edit(draft) },
        symbol && icon(symbol),
        h("span", h("span.lead", title), h("span.quiet", about)),
      );
    const tiles = (some) =>
      h(
        "div.tiles",
        some.map(({ name, description, obstacle, yaml }) =>
          tile({ title: name, about: obstacle ?? description, draft: { text: yaml } }),
        ),
      );
    const unfit = starters?.filter(({ obstacle }) => obstacle);
    return [
      h(
        "header.draft",
        button(icon("arrow-left"), () => this.#show({ adding: null }), back),
        h("h2", "Add a rule"),
      ),
      h("section.card", h("h2", "Write your own"), h("div.tiles", BEGINNINGS.map(tile))),
      h(
        "section.card",
        h("h2", "Begin from a starter"),
        starters ? tiles(starters.filter(({ obstacle }) => !obstacle)) : busy("Loading…"),
        unfit?.length && fold("unfit", `${unfit.length} that do not fit this home`, tiles(unfit)),
      ),
    ];
  }
}

function facts({ for: delay, limits, entities, recipients }) {
  return [
    delay ? `After ${duration(delay)}` : "At once",
    ...limits,
    count(entities ?? 0, "entity", "entities"),
    ...(recipients.length ? [`tells ${recipients.join(", ")}`] : []),
  ].join(" · ");
}
