// The Conflicts tab: the findings, and what the analysis did not understand.

import { fire, h } from "./dom.js";
import { findingCard } from "./finding.js";
import { automationLink, prose } from "./fix.js";
import { count, moment } from "./format.js";
import { alert, busy, button, choice, empty, fold, pager, toast } from "./parts.js";
import { messageOf, View } from "./view.js";

const GROUPS = {
  open: { title: "Open", none: "No conflicts" },
  possible: {
    title: "Possible",
    none: "No possible conflicts",
    note: "These are only risks, may be meant, rest on something that was not understood, or repeat another's cause.",
  },
  ignored: {
    title: "Ignored",
    none: "Nothing is ignored",
    note: "What the integration's options or your YAML ignore is not listed.",
  },
};

/** Where the user was. Home Assistant makes the panel anew when they come back to it. */
let place = { group: "open", search: "", offset: 0 };

export class ConflictsView extends View {
  topic = "conflicts";
  group = place.group;
  search = place.search;
  offset = place.offset;
  gapsOffset = 0;
  /** By finding, whether its sandbox trial is running, or why it could not run. */
  #waiting = new Set();
  #untried = new Map();
  /** The fix that is being applied or undone, and the last refusal of that. */
  #saving;
  #refusal = {};
  #lastApplied;
  /** The first finding that was shown. Only that one unfolds by itself. */
  #first;

  async load() {
    const { group, search, offset } = this;
    place = { group, search, offset };
    const [conflicts, coverage] = await Promise.all([
      this.ask("conflicts", place),
      this.ask("coverage", { offset: this.gapsOffset }),
    ]);
    return { ...conflicts, coverage, group };
  }

  content({ analysed, failed, complete, undecided, counts, findings, applied, coverage, group }) {
    const repairs = h("a", { href: "/config/repairs" }, "Repairs says why.");
    const failure = failed && alert("critical", "The last analysis did not finish. ", repairs);
    if (!analysed) return failure || busy("Analysing your automations…");
    const { none, note } = GROUPS[group];
    const isSure = (complete && !undecided) || group === "ignored";
    const nothing = isSure
      ? empty("check-circle-outline", none)
      : empty("eye-off-outline", "None found so far");
    const card = (finding) =>
      findingCard(
        this.hass,
        { ...finding, trial: this.#untried.get(finding.id) ?? finding.trial },
        {
          open: finding.id === (this.#first ??= finding.id),
          actions: this.#actions(finding, group === "ignored"),
          fixFooter: (fix) => this.#fixFooter(fix),
        },
      );
    return [
      failure || (!complete && busy("Still analysing. More may be found.")),
      undecided > 0 &&
        alert("warning", `${count(undecided, "question")} could not be decided, so more may be wrong.`),
      this.#filters(counts),
      note && h("p.quiet", note),
      findings.items.map(card),
      !findings.total &&
        (this.search ? empty("magnify", "Nothing matches") : nothing),
      pager("Pages of conflicts", findings, this.turn),
      applied.length && this.#applied(applied),
      this.#coverage(coverage),
    ];
  }

  #filters(counts) {
    const groups = Object.entries(GROUPS).map(([group, { title }]) => [
      group,
      `${title} (${counts[group].toLocaleString()})`,
    ]);
    return h(
      "div.filters",
      { key: "filters" },
      choice("Conflicts to show", groups, this.group, (group) =>
        this.refresh({ group, offset: 0 }),
      ),
      h("input", {
        type: "search",
        placeholder: "Search",
        "aria-label": "Search conflicts",
        value: this.search,
        oninput: ({ target }) => this.refresh({ search: target.value, offset: 0 }),
      }),
    );
  }

  #actions({ id, can_confirm, trial, fixes }, isIgnored) {
    const isWaiting = this.#waiting.has(id);
    return [
      can_confirm &&
        button("Confirm in sandbox", () => isWaiting || this.#confirm(id), {
          class: trial || fixes.length ? null : "filled",
          "aria-disabled": isWaiting,
        }),
      button(isIgnored ? "Stop ignoring" : "Ignore", () => this.#ignore(id, !isIgnored)),
      isWaiting && busy("Playing it on a copy of your home. No real device moves."),
    ];
  }

  #fixFooter({ id, obstacle }) {
    if (!obstacle) return [h("footer", this.#saveButton("apply_fix", id)), this.#refused(id)];
    if (id === this.#lastApplied) return busy("Applied. Analysing again…");
    return alert("info", `This has to be changed by hand. ${obstacle}`);
  }

  #applied(fixes) {
    const row = ({ id, description, time }) =>
      h(
        "li",
        { key: id },
        h(
          "div.applied",
          h("div", h("p", prose(description)), h("p.quiet", moment(this.hass, time))),
          this.#saveButton("undo_fix", id),
        ),
        this.#refused(id),
      );
    return h(
      "section.card",
      { key: "applied", "aria-label": "Applied fixes" },
      h("h2", "Applied fixes"),
      h("ul.rows", fixes.map(row)),
    );
  }

  #saveButton(command, fix) {
    const isApply = command === "apply_fix";
    return button(isApply ? "Apply" : "Undo", () => this.#save(command, fix), {
      class: isApply ? "filled" : null,
      "aria-disabled": Boolean(this.#saving),
    });
  }

  #refused(id) {
    return this.#refusal.fix === id && alert("critical", this.#refusal.message);
  }

  async #save(command, fix) {
    if (this.#saving) return;
    [this.#saving, this.#refusal] = [fix, {}];
    this.draw();
    try {
      await this.ask(command, { fix });
      this.#lastApplied = command === "apply_fix" ? fix : null;
      const action = { text: "Undo", action: () => this.#save("undo_fix", fix) };
      if (!this.#lastApplied) toast(this, "Undone");
      else fire(this, "hass-notification", { message: "Applied", action, duration: 10_000 });
    } catch (error) {
      this.#refusal = { fix, message: messageOf(error) };
      toast(this, this.#refusal.message); // Its card may be gone, or out of sight.
    }
    await this.refresh();
    this.#saving = null;
    this.draw();
  }

  async #confirm(finding) {
    this.#waiting.add(finding);
    this.#untried.delete(finding);
    this.draw();
    const trial = await this.attempt(this.ask("confirm", { finding }));
    this.#waiting.delete(finding);
    if (trial?.outcome === "not_tried") this.#untried.set(finding, trial);
    if (trial?.outcome === "not_shown") toast(this, "The sandbox did not show it. See Possible.");
    this.refresh();
  }

  async #ignore(finding, ignore) {
    await this.attempt(this.ask("ignore", { finding, ignore }));
    await this.refresh();
    this.querySelector("[aria-pressed=true]")?.focus({ preventScroll: true });
  }

  #coverage({ automations, fully_modelled, gaps }) {
    const gap = ({ automation, cause, where }) =>
      h("li", automation && h("p", automationLink(automation)), h("p", cause), h("p.quiet", where));
    return h(
      "section.card",
      { key: "coverage", "aria-label": "Coverage" },
      h("h2", "Coverage"),
      h("p", understood({ automations, fully_modelled })),
      gaps.total &&
        fold(
          "gaps",
          `${count(gaps.total, "thing was", "things were")} not understood`,
          h("ul.rows", gaps.items.map(gap)),
          pager("Pages of gaps", gaps, (gapsOffset) => this.refresh({ gapsOffset })),
        ),
    );
  }
}

export const understood = ({ automations, fully_modelled }) =>
  `Fully understood: ${fully_modelled.toLocaleString()} of ${count(automations, "automation")}.`;
