// The small parts that every view is made of.

import { fire, h } from "./dom.js";

export const icon = (name) => h("ha-icon", { icon: `mdi:${name}`, "aria-hidden": "true" });

export const chip = (tone, text) => h(`span.chip.${tone}`, text);

export const button = (text, onclick, props = {}) => h("button", { onclick, ...props }, text);

export const busy = (text) => h("p.quiet", { role: "status" }, h("span.spinner"), text);

export const alert = (tone, ...content) =>
  h(`div.alert.${tone}`, { role: tone === "critical" ? "alert" : null }, content);

export const fold = (key, summary, ...content) =>
  h("details", { key }, h("summary", summary), content);

export const empty = (name, title, ...text) =>
  h("section.card.empty", icon(name), h("h2", title), h("p.quiet", text));

/** An entity's name, which opens its dialog. An area has none. */
export function element({ id, name }) {
  if (!id.includes(".")) return h("span", name);
  const onclick = ({ target }) => fire(target, "hass-more-info", { entityId: id });
  return h("button.link", { onclick, title: id }, name);
}

/** The first few of some elements. */
export function elements({ items, total }) {
  const more = total - items.length;
  return h(
    "ul.tags",
    items.map((each) => h("li", { key: each.id }, element(each))),
    more && h("li.quiet", `and ${more.toLocaleString()} more`),
  );
}

/** A row of buttons, of which one is pressed. `options` are pairs of a value and a text. */
export function choice(label, options, chosen, choose) {
  return h(
    "div.choice",
    { role: "group", "aria-label": label },
    options.map(([value, text]) =>
      button(text, () => choose(value), { "aria-pressed": value === chosen }),
    ),
  );
}

/** Leads to the other pages of a list, if it has any. */
export function pager(label, { offset, size, total }, turn) {
  if (total <= size) return null;
  const step = (text, name, to) => {
    const isEnd = to < 0 || to >= total;
    const props = { class: "round", "aria-label": text, "aria-disabled": isEnd };
    return button(icon(name), () => isEnd || turn(to), props);
  };
  const [first, last, all] = [offset + 1, Math.min(offset + size, total), total].map((n) =>
    n.toLocaleString(),
  );
  return h(
    "nav.pager",
    { "aria-label": label },
    h("span.quiet", `${first}–${last} of ${all}`),
    step("Previous page", "chevron-left", offset - size),
    step("Next page", "chevron-right", offset + size),
  );
}

export function toast(node, message) {
  fire(node, "hass-notification", { message });
}

/** A button that copies a text. Browsers have no clipboard API on plain http. */
export function copyButton(text) {
  return button("Copy", ({ currentTarget: source }) => {
    const field = Object.assign(document.createElement("textarea"), {
      value: text,
      readOnly: true,
    });
    source.after(field);
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    source.focus();
    toast(source, copied ? "Copied" : "This browser does not allow copying. Select the text.");
  });
}
