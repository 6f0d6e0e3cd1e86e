// Draws a finding: its automations, the entities that they set, and the policies about those.

import { h } from "./dom.js";

const WIDTH = 360;
const WIDEST_NODE = 170;
const CYCLE_NODE = 280;
const ROW_GAP = 60;
const MOST_IN_A_ROW = 3;
const LETTER_WIDTH = 6.6;
const LINE_HEIGHT = 15;
const ROWS = { automations: "automation", entities: "entity", policies: "policy" };
const ARROWHEAD = "m-4 -7l4 7l4 -7";

export function diagram(finding) {
  const kinds = Object.keys(ROWS).filter((kind) => finding[kind].length);
  const isCycle =
    finding.kind === "loop" || (finding.kind === "runaway" && finding.automations.length > 1);
  const isAboutOne = finding.automations.length < 2 && !finding.policies.length;
  const saysLittle = kinds.length < 2 || (isAboutOne && !finding.witness.events.length);
  if (saysLittle && !isCycle) return null;
  const { height, shapes } = isCycle ? cycle(finding) : layers(finding, kinds);
  const label = kinds
    .map((kind) => `${kind}: ${finding[kind].map(({ name }) => name).join(", ")}`)
    .join("; ");
  return h(
    "svg.diagram",
    { viewBox: `0 -1 ${WIDTH} ${height + 2}`, role: "img", "aria-label": `Diagram of ${label}` },
    shapes,
  );
}

/** A row of boxes for each kind of thing, with links from each row to the next. */
function layers(finding, kinds) {
  let y = 0;
  const rows = kinds.map((kind) => {
    const row = laidOut(finding[kind], ROWS[kind], y);
    y += row[0].height + ROW_GAP;
    return row;
  });
  const links = rows
    .slice(1)
    .flatMap((row, index) => rows[index].flatMap((from) => linksFrom(from, row, finding)));
  return { height: y - ROW_GAP, shapes: [links.map(line), links.map(caption), rows.flat().map(box)] };
}

/** A column of automations, of which each sets off the next, and the last the first. */
function cycle({ automations, entities, witness }) {
  const [x, side, top] = [CYCLE_NODE / 2 + 40, 16, 24];
  const arrow = side + 48;
  let y = top;
  const shapes = automations.map((automation, index) => {
    const [node] = sized([automation], "automation", CYCLE_NODE);
    const sets = entities.flatMap((entity) => {
      const values = written(automation, entity, witness);
      return values ? wrapped(`${entity.name}: ${values}`, WIDTH - arrow - 10) : [];
    });
    const [start, gap] = [y + node.height, Math.max(sets.length, 1) * LINE_HEIGHT + 20];
    const placed = box({ ...node, x, y });
    y = start + gap;
    const back = `H${side}V${top - 20}H${arrow}V${top}`;
    const isLast = index === automations.length - 1;
    return [
      placed,
      h("path", { d: `M${arrow} ${start}V${y}${isLast ? back : ""}${ARROWHEAD}` }),
      sets.map((text, n) => h("text.sets", { x: arrow + 12, y: start + 17 + n * LINE_HEIGHT }, text)),
    ];
  });
  return { height: y, shapes };
}

function laidOut(items, kind, y) {
  const extra = items.length - MOST_IN_A_ROW + 1;
  const shown =
    extra > 1 ? [...items.slice(0, MOST_IN_A_ROW - 1), { name: `${extra} more` }] : items;
  const slot = WIDTH / shown.length;
  const nodes = sized(shown, kind, Math.min(slot - 10, WIDEST_NODE));
  return nodes.map((node, index) => ({ ...node, y, x: slot * (index + 0.5) }));
}

/** Boxes that are all tall enough for the longest name. Namesakes are told by their rooms. */
function sized(items, kind, width) {
  const nodes = items.map((item) => {
    const isShared = items.some((other) => other !== item && other.name === item.name);
    const name = isShared ? `${item.name} (${item.area ?? item.id})` : item.name;
    return { ...item, kind, width, lines: wrapped(name, width - 16) };
  });
  const height = Math.max(2, ...nodes.map(({ lines }) => lines.length)) * LINE_HEIGHT + 14;
  return nodes.map((node) => ({ ...node, height }));
}

/** An automation has an arrow to each entity that it sets in the example. Other links are hints. */
function linksFrom(from, row, { witness }) {
  const writes = row
    .map((to) => ({ from, to, text: written(from, to, witness) }))
    .filter(({ text }) => text);
  return from.kind === "automation" && writes.length ? writes : row.map((to) => ({ from, to }));
}

/** What an automation sets an entity to, by the field in which the example's runs differ. */
function written(automation, entity, { events }) {
  const runs = events.filter(({ type, states }) => type === "run" && states[entity.id]);
  const valuesOf = (field) => new Set(runs.map((run) => run.states[entity.id][field] ?? []).flat());
  const values = runs
    .filter((run) => run.automation === automation.id)
    .map(({ states: { [entity.id]: fields } }) => {
      const names = Object.keys(fields).sort((a, b) => (b === "state") - (a === "state"));
      const field = names.find((name) => valuesOf(name).size > 1) ?? names[0];
      return spelt(field, fields[field]);
    });
  return [...new Set(values)].join(", ");
}

function spelt(field, value) {
  const scale = { "attributes.brightness": 255, "attributes.volume_level": 1 }[field];
  if (scale && typeof value === "number") return `${Math.round((value / scale) * 100)}%`;
  const unit = /position$|percentage$|humidity$/.test(field) ? "%" : /temperature$/.test(field) && "°";
  return `${value ?? "?"}${(typeof value === "number" && unit) || ""}`;
}

/** Links fan out along the edges of their boxes, so that none hides another. */
function ends({ from, to }) {
  const lean = (to.x - from.x) / 6;
  return [from.x + lean, from.y + from.height, to.x - lean, to.y];
}

function line(link) {
  const [x1, y1, x2, y2] = ends(link);
  const bend = (y1 + y2) / 2;
  const curve = `M${x1} ${y1}C${x1} ${bend} ${x2} ${bend} ${x2} ${y2}`;
  return link.text ? h("path", { d: curve + ARROWHEAD }) : h("path.hint", { d: curve });
}

function caption(link) {
  const [x1, y1, x2] = ends(link);
  const lines = link.text ? wrapped(link.text, 100) : [];
  const shown = lines[2] ? [lines[0], `…${lines.at(-1)}`] : lines;
  const x = x1 + (x2 - x1) / 4;
  return shown.map((text, n) => h("text.value", { x, y: y1 + 22 + n * LINE_HEIGHT }, text));
}

function box({ lines, kind, x, y, width, height }) {
  const top = y + (height - (lines.length - 1) * LINE_HEIGHT) / 2;
  return h(
    `g.${kind}`,
    h("rect", { x: x - width / 2, y, width, height, rx: kind === "entity" ? 22 : 8 }),
    lines.map((text, index) => h("text", { x, y: top + index * LINE_HEIGHT }, text)),
  );
}

/** Returns all of a text, in lines that fit a width. */
function wrapped(text, width) {
  const most = Math.floor(width / LETTER_WIDTH);
  const lines = text.match(new RegExp(`\\S.{0,${most - 1}}(?=\\s|$)|\\S{1,${most}}`, "gu"));
  return lines ?? [""];
}
