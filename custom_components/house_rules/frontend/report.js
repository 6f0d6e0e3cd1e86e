// The Report tab: for how long each policy applied and was broken, day by day.

import { h } from "./dom.js";
import { duration, moment } from "./format.js";
import { alert, button, choice, empty, fold, pager } from "./parts.js";
import { View } from "./view.js";

const DAY_MS = 86_400_000;
const TONES = { broken: "critical", kept: "good", unchecked: "warning" };
const MOST_ROWS = 8;
const FILES = [
  ["html", "Page", ".html"],
  ["csv", "Days as CSV", ".csv"],
  ["episodes", "Episodes as CSV", "-episodes.csv"],
];

// A day is text such as "2026-03-04", in the home's time zone. Its arithmetic is done in UTC.
const dayOf = (time) => new Date(time).toISOString().slice(0, 10);

/** Returns each period's name, with its first and last day. */
function periods(timeZone) {
  const today = new Date().toLocaleDateString("sv", { timeZone });
  const [year, month] = today.split("-").map(Number);
  const back = (days) => dayOf(Date.parse(today) - days * DAY_MS);
  const of = (months, day) => dayOf(Date.UTC(year, month - 1 + months, day));
  const quarter = -((month - 1) % 3);
  return {
    "7 days": [back(6), today],
    "30 days": [back(29), today],
    "Last month": [of(-1, 1), of(0, 0)],
    "This quarter": [of(quarter, 1), today],
    "Last quarter": [of(quarter - 3, 1), of(quarter, 0)],
  };
}

/** It has no `topic`: a long period is too much work to redo at every violation. */
export class ReportView extends View {
  offset = 0;
  /** The name of a period, or a first and a last day. */
  period = "7 days";
  /** Empty, or "areas" or "floors", a colon and an id. */
  place = "";
  /** By policy id, the episodes that are shown: their `day` if any, and their `page`. */
  #episodes = {};

  get #days() {
    return periods(this.hass.config.time_zone)[this.period] ?? this.period;
  }

  get #scope() {
    const [[first, last], [kind, id]] = [this.#days, this.place.split(":")];
    return { first, last, ...(id && { [kind]: [id] }) };
  }

  load() {
    return this.ask("report", { ...this.#scope, offset: this.offset });
  }

  #choose(settings) {
    this.#episodes = {};
    this.refresh({ ...settings, offset: 0 });
  }

  content({ policies, legend, floors, areas }) {
    const names = Object.keys(periods()).map((name) => [name, name]);
    return [
      h(
        "div.filters",
        choice("Period", names, this.period, (period) => this.#choose({ period })),
        h("div.actions", this.#date(0, "First day"), this.#date(1, "Last day")),
      ),
      h(
        "div.filters",
        this.#places({ floors, areas }),
        h(
          "div.actions",
          { role: "group", "aria-label": "Download" },
          h("span.quiet", "Download"),
          FILES.map(([kind, text, ending]) => button(text, () => this.#download(kind, ending))),
        ),
      ),
      policies.items.map((policy) => this.#card(policy, legend)),
      !policies.total && empty("chart-box-outline", "Nothing to report", "No policy is about this."),
      pager("Pages of policies", policies, this.turn),
    ];
  }

  #date(index, label) {
    const onchange = ({ target }) => {
      // A year is typed digit by digit, and 0002 is on the way to 2026.
      if (target.value < "2000") return;
      const period = this.#days.with(index, target.value);
      this.#choose({ period: period[0] <= period[1] ? period : [target.value, target.value] });
    };
    return h("input.date", { type: "date", "aria-label": label, value: this.#days[index], onchange });
  }

  #places(places) {
    const group = (kind, label) => {
      const named = Object.entries(places[kind]).sort((a, b) => a[1].localeCompare(b[1]));
      const option = ([id, name]) => {
        const value = `${kind}:${id}`;
        return h("option", { key: id, value, selected: value === this.place ? "" : null }, name);
      };
      return named.length && h("optgroup", { key: kind, label }, named.map(option));
    };
    return h(
      "select.place",
      { "aria-label": "Place", onchange: ({ target }) => this.#choose({ place: target.value }) },
      h("option", { value: "" }, "Everywhere"),
      group("floors", "Floors"),
      group("areas", "Areas"),
    );
  }

  async #download(kind, ending) {
    const scope = this.#scope;
    const file = await this.attempt(this.ask("report_file", { ...scope, kind }));
    if (!file) return;
    const href = URL.createObjectURL(new Blob([file.text]));
    const download = `house-rules-${scope.first}-to-${scope.last}${ending}`;
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  #card(policy, legend) {
    const key = ([shade, text]) => h("li", h("span", { class: `day ${shade}` }), text);
    return h(
      "section.card.report",
      { key: policy.policy, "aria-label": policy.name },
      h("h2", policy.name),
      alert(TONES[policy.tone], policy.verdict),
      h(
        "dl.figures",
        policy.facts.map(([title, text]) => h("div", h("dt.quiet", title), h("dd", text))),
      ),
      policy.acknowledgers && h("p", `Acknowledged by ${policy.acknowledgers}`),
      h(
        "div.months",
        policy.months.map((month) => this.#month(policy, month)),
      ),
      h("ul.legend.quiet", legend.map(key)),
      policy.tables.map(table),
      this.#listed(policy),
    );
  }

  #month(policy, { first, weekday, days }) {
    const said = (day, format) =>
      new Date(day).toLocaleDateString(this.hass.locale.language, { ...format, timeZone: "UTC" });
    const chosen = this.#episodes[policy.policy]?.day;
    const cell = ({ day, shade, partial, text }, index) => {
      const title = `${said(day, { dateStyle: "medium" })}: ${text}`;
      return button(Number(day.slice(8)), () => this.#list(policy, day === chosen ? null : day), {
        key: day,
        class: `day ${shade}${partial ? " partial" : ""}`,
        style: index ? null : `grid-column: ${weekday + 1}`,
        title,
        "aria-label": title,
        "aria-pressed": day === chosen,
      });
    };
    // 1 January 2024 was a Monday.
    const letters = [1, 2, 3, 4, 5, 6, 7].map((n) => said(`2024-01-0${n}`, { weekday: "narrow" }));
    return h(
      "div",
      { key: first },
      h("h3", said(first, { month: "long", year: "numeric" })),
      h(
        "div.month",
        letters.map((letter) => h("span.quiet", { "aria-hidden": "true" }, letter)),
        days.map(cell),
      ),
    );
  }

  /** Shows a page of a policy's episodes, of one day or of the whole period. */
  async #list({ policy }, day, offset = 0) {
    const scope = { ...this.#scope, ...(day && { first: day, last: day }), policies: [policy] };
    const shown = (this.#episodes[policy] = { day, page: this.#episodes[policy]?.page });
    shown.page = await this.attempt(this.ask("report_episodes", { ...scope, offset }));
    this.draw();
  }

  #listed(policy) {
    const { day, page } = this.#episodes[policy.policy] ?? {};
    if (!page) return policy.episodes && h("footer", button("Show episodes", () => this.#list(policy)));
    const about = policy.months.flatMap((month) => month.days).find((each) => each.day === day);
    return [
      h("h3", { role: "status" }, about ? `${day}: ${about.text}` : "Episodes"),
      !page.total && h("p.quiet", "No episode is on record."),
      h(
        "ul.episodes",
        page.items.map((each) => episode(this.hass, each)),
      ),
      pager("Pages of episodes", page, (offset) => this.#list(policy, day, offset)),
    ];
  }
}

/** A table whose first line is its heading. Most lines of a long one are folded away. */
function table([heading, ...lines]) {
  const row = ([label, ...cells]) =>
    h(
      "tr",
      h("th", { scope: "row" }, label),
      cells.map((cell) => h("td", cell)),
    );
  const titles = heading.map((title) => h("th", { scope: "col" }, title));
  const part = (some) =>
    h(
      "div.scroll",
      { tabindex: 0, role: "group", "aria-label": `By ${heading[0].toLowerCase()}` },
      h("table", h("thead", h("tr", titles)), h("tbody", some.map(row))),
    );
  const rest = lines.slice(MOST_ROWS);
  return [
    part(lines.slice(0, MOST_ROWS)),
    rest.length && fold(heading[0], `${rest.length.toLocaleString()} more`, part(rest)),
  ];
}

function episode(hass, { start, end, seconds, subject, answers, plot }) {
  const box = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img" };
  return h(
    "li",
    h("p", `${moment(hass, start)}, for ${duration(seconds)}${end ? "" : " so far"}`),
    h("p.quiet", subject),
    plot && [
      h(
        "div.plot.quiet",
        h("div", h("span", plot.top), h("span", plot.bottom)),
        h(
          "svg",
          { ...box, "aria-label": plot.text },
          h("polyline.limit", { points: plot.limit }),
          h("polyline", { points: plot.values }),
        ),
      ),
      h("p.quiet", plot.text),
    ],
    h("p.quiet", answers),
  );
}
