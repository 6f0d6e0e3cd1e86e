// Draws a finding: its automations, the entities that they set, and the policies about those.

import { h } from "./dom.js";

const WIDTH = 360;
const NODE_HEIGHT = 44;
const WIDEST_NODE = 170;
const ROW_PITCH = 104;
const MOST_IN_A_ROW = 3;
const LETTER_WIDTH = 6.6;
const ROWS = { automations: "automation", entities: "entity", policies: "policy" };

export function diagram(finding) {
  const kinds = Object.keys(ROWS).filter((kind) => finding[kind].length);
  if (kinds.length < 2) return null;
  const rows = kinds.map((kind, index) => laidOut(finding[kind], ROWS[kind], index));
  const links = rows
    .slice(1)
    .flatMap((row, index) => rows[index].flatMap((from) => linksFrom(from, row, finding)));
  const label = kinds
    .map((kind) => `${kind}: ${finding[kind].map(({ name }) => name).join(", ")}`)
    .join("; ");
  const height = (rows.length - 1) * ROW_PITCH + NODE_HEIGHT + 2;
  return h(
    "svg.diagram",
    { viewBox: `0 -1 ${WIDTH} ${height}`, role: "img", "aria-label": `Diagram of ${label}` },
    links.map(line),
    links.map(caption),
    rows.flat().map(box),
  );
}

function laidOut(items, kind, row) {
  const extra = items.length - MOST_IN_A_ROW + 1;
  const shown =
    extra > 1 ? [...items.slice(0, MOST_IN_A_ROW - 1), { name: `${extra} more` }] : items;
  const slot = WIDTH / shown.length;
  const [width, y] = [Math.min(slot - 10, WIDEST_NODE), row * ROW_PITCH];
  return shown.map((item, index) => ({ ...item, kind, width, y, x: slot * (index + 0.5) }));
}

/** An automation has an arrow to each entity that it sets in the example. Other links are hints. */
function linksFrom(from, row, { witness }) {
  const runs = witness.events.filter(({ automation }) => automation === from.id);
  const writes = row.flatMap((to) => {
    const values = runs.filter((run) => run.states[to.id]).map((run) => valueOf(run.states[to.id]));
    return values.length ? [{ from, to, text: [...new Set(values)].join(", ") }] : [];
  });
  return from.kind === "automation" && writes.length ? writes : row.map((to) => ({ from, to }));
}

const valueOf = (fields) => String(fields.state ?? Object.values(fields)[0] ?? "?");

/** Links fan out along the edges of their boxes, so that none hides another. */
function ends({ from, to }) {
  const lean = (to.x - from.x) / 6;
  return [from.x + lean, from.y + NODE_HEIGHT, to.x - lean, to.y];
}

function line(link) {
  const [x1, y1, x2, y2] = ends(link);
  const bend = (y1 + y2) / 2;
  const curve = `M${x1} ${y1}C${x1} ${bend} ${x2} ${bend} ${x2} ${y2}`;
  return link.text ? h("path", { d: `${curve}m-4 -7l4 7l4 -7` }) : h("path.hint", { d: curve });
}

function caption(link) {
  const [x1, y1, x2] = ends(link);
  const place = { x: x1 + (x2 - x1) / 4, y: y1 + 24 };
  return link.text && h("text.value", place, cut(link.text, 14));
}

function box({ name, kind, x, y, width }) {
  const lines = wrapped(name, Math.floor((width - 10) / LETTER_WIDTH));
  const top = y + NODE_HEIGHT / 2 - (lines.length - 1) * 7.5;
  return h(
    `g.${kind}`,
    h("title", name),
    h("rect", { x: x - width / 2, y, width, height: NODE_HEIGHT, rx: kind === "entity" ? 22 : 8 }),
    lines.map((text, index) => h("text", { x, y: top + index * 15 }, text)),
  );
}

function wrapped(text, most) {
  if (text.length <= most) return [text];
  const space = text.lastIndexOf(" ", most);
  const end = space > 0 ? space : most;
  return [text.slice(0, end), cut(text.slice(end).trim(), most)];
}

const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
