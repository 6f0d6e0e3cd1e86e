// A plain text area with line numbers, in which the lines with mistakes are marked.

import { h } from "./dom.js";

/** `marks` has a tone for some line numbers. Tab is left alone, so that it leaves the field. */
export function editor({ text, marks, oninput, onsubmit }) {
  const lines = text.split("\n");
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) onsubmit();
    else breakLine(event.target);
  };
  const number = (_, index) => h("div", { class: marks.get(index + 1) }, index + 1);
  return h(
    "div.editor",
    { key: "editor" },
    h("div.lines", { "aria-hidden": "true" }, lines.map(number)),
    h("textarea", {
      value: text,
      rows: lines.length,
      wrap: "off",
      spellcheck: false,
      autocapitalize: "off",
      autocorrect: "off",
      "aria-label": "Policy in YAML",
      "aria-describedby": "mistakes",
      "aria-invalid": [...marks.values()].includes("critical"),
      oninput: ({ target }) => oninput(target.value),
      onkeydown,
    }),
  );
}

/** Starts a new line with the same indentation, in the only way that keeps the browser's undo. */
function breakLine({ value, selectionStart }) {
  const line = value.slice(0, selectionStart).split("\n").at(-1);
  const depth = line.match(/^ *(- )?/)[0].length + (line.endsWith(":") ? 2 : 0);
  document.execCommand("insertText", false, `\n${" ".repeat(depth)}`);
}

export function selectLine(field, number) {
  const lines = field.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  field.focus();
  field.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
}
