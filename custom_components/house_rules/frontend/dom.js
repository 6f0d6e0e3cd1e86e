// A small virtual DOM: `h` describes elements, and `render` updates the page to match.
// Text only ever becomes a text node, so nobody's name can become markup.

const SVG = "http://www.w3.org/2000/svg";
const descriptions = new WeakMap();

/**
 * Describes an element, as in `h("p.note", {title}, "text")`. Falsy children are left out.
 * As in Lit, ".name" sets a property and "@name" listens for an event.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const hasProps = children[0]?.constructor === Object && !children[0].tag;
  const { key, ...props } = hasProps ? children.shift() : {};
  return { selector, tag, key, props: { class: classes.join(" ") || null, ...props }, children };
}

/** Updates the nodes that are there, so that focus, selection and what is unfolded stay. */
export function render(parent, children) {
  const spare = [...parent.childNodes];
  const nodes = children
    .flat(Infinity)
    .filter(Boolean)
    .map((child) => {
      const index = spare.findIndex((node) => fits(node, child));
      return update(index < 0 ? create(parent, child) : spare.splice(index, 1)[0], child);
    });
  spare.forEach((node) => node.remove());
  nodes.forEach((node, index) => {
    const occupant = parent.childNodes[index] ?? null;
    if (occupant !== node) parent.insertBefore(node, occupant);
  });
}

function fits(node, child) {
  const old = descriptions.get(node);
  return old?.selector === child.selector && old?.key === child.key;
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return node;
  }
  const old = descriptions.get(node)?.props ?? {};
  for (const name in { ...old, ...child.props }) {
    const value = child.props[name] ?? null;
    if (value !== old[name]) assign(node, name, value);
  }
  descriptions.set(node, child);
  render(node, child.children);
  return node;
}

function assign(node, name, value) {
  if (name.startsWith(".")) {
    node[name.slice(1)] = value ?? undefined;
  } else if (name.startsWith("@")) {
    node.removeEventListener(name.slice(1), descriptions.get(node)?.props[name]);
    node.addEventListener(name.slice(1), value);
  } else if (name.startsWith("on") || (name === "value" && node.localName !== "option")) {
    if (node[name] !== value) node[name] = value; // Safari would move the cursor.
  } else if (value === null) {
    node.removeAttribute(name);
  } else {
    node.setAttribute(name, value);
  }
}

/** Sends an event up to Home Assistant's frontend. */
export function fire(node, type, detail) {
  node.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
}
