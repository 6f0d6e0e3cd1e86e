// Shows how two pieces of YAML differ, line by line.

import { h } from "./dom.js";
import { count } from "./format.js";
import { fold } from "./parts.js";

/** The unchanged lines that are shown on each side of a change. */
const CONTEXT = 4;
const TAGS = { same: "div", added: "ins", removed: "del" };

export function difference(before, after) {
  const runs = [];
  for (const [kind, text] of compared(linesOf(before), linesOf(after))) {
    if (runs.at(-1)?.kind !== kind) runs.push({ kind, lines: [] });
    runs.at(-1).lines.push(h(TAGS[kind], `${text}\n`));
  }
  const shown = runs.map(({ kind, lines }, index) => {
    const from = index ? CONTEXT : 0;
    const to = lines.length - (index < runs.length - 1 ? CONTEXT : 0);
    if (kind !== "same" || to - from < CONTEXT) return lines;
    const hidden = fold(index, count(to - from, "more line"), lines.slice(from, to));
    return [lines.slice(0, from), hidden, lines.slice(to)];
  });
  return h("div.difference", { tabindex: 0, role: "group", "aria-label": "The change" }, shown);
}

const linesOf = (text) => (text ? text.replace(/\n$/, "").split("\n") : []);

/** Yields each line with its kind. One that has only been indented counts as the same. */
function* compared(olds, news) {
  const [a, b] = [olds, news].map((lines) => lines.map((line) => line.replace(/^[ -]+/, "")));
  // The length of the longest common subsequence, from each pair of lines onwards.
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] =
        a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  let [i, j] = [0, 0];
  while (i < a.length || j < b.length) {
    if (a[i] === b[j]) {
      i++;
      yield ["same", news[j++]];
    } else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) {
      yield ["removed", olds[i++]];
    } else {
      yield ["added", news[j++]];
    }
  }
}
