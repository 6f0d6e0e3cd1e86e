// The search, the filters and the choice of grouping at the top of the Now tab.

import { h } from "./dom.js";
import { count } from "./format.js";
import { button, choice } from "./parts.js";

export const FILTERS = { search: "", severity: "", answer: "", floor: "", area: "" };
const SEVERITIES = { critical: "Critical", warning: "Warning", info: "Info" };
const ANSWERS = { none: "Unanswered", acknowledged: "Acknowledged", snoozed: "Snoozed" };

export function filters(view, { open, selected, areas, floors }) {
  const { selection } = view;
  const menu = (key, label, any, options) => {
    const option = ([value, text]) =>
      h("option", { key: value, value, ".selected": value === selection[key] }, text);
    return (
      options.length &&
      h(
        "select",
        { key, "aria-label": label, onchange: ({ target }) => view.select({ [key]: target.value }) },
        [["", any], ...options].map(option),
      )
    );
  };
  const byName = (names) =>
    Object.entries(names).sort((a, b) => a[1].localeCompare(b[1], undefined, { numeric: true }));
  const groupings = [
    ["policy", "By policy"],
    byName(floors).length && ["floor", "By floor"],
    byName(areas).length && ["area", "By area"],
  ].filter(Boolean);
  return h(
    "div.now-filters",
    { role: "search" },
    h("input", {
      type: "search",
      placeholder: "Search",
      "aria-label": "Search violations",
      maxlength: 200,
      value: selection.search,
      oninput: ({ target }) => view.select({ search: target.value }),
    }),
    menu("severity", "Severity", "Any severity", Object.entries(SEVERITIES)),
    menu("answer", "Answer", "Answered or not", Object.entries(ANSWERS)),
    menu("floor", "Floor", "All floors", byName(floors)),
    menu("area", "Area", "All areas", byName(areas)),
    h(
      "div.filters",
      groupings.length > 1 &&
        choice("Grouping", groupings, selection.group_by, (group_by) => view.select({ group_by })),
      h(
        "p.quiet",
        { role: "status" },
        view.isFiltered && [
          `${selected.toLocaleString()} of ${count(open, "violation")}. `,
          button("Show all", () => view.select(FILTERS), { class: "link" }),
        ],
      ),
    ),
  );
}
