// A fix: for each automation that it changes, a link, the change, and what to paste.

import { difference } from "./difference.js";
import { h } from "./dom.js";
import { copyButton } from "./parts.js";

export const automationLink = ({ name, url }) => h(url ? "a" : "span", { href: url }, name);

/** A sentence, with what it has between backticks set as code. */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code.quoted", part) : part));

/** `footer` goes below the changes. */
export function fixFold({ id, description, revisions }, { open, footer }) {
  return h(
    "details.fix",
    { key: id, open: open ? "" : null },
    h("summary", h("span", prose(description))),
    revisions.map(revision),
    footer,
  );
}

function revision({ automation, description, replaced, yaml }) {
  return h(
    "div.revision",
    h(
      "header",
      h("div", h("p.lead", automationLink(automation)), h("p.quiet", description)),
      yaml && copyButton(yaml),
    ),
    difference(replaced, yaml),
  );
}
