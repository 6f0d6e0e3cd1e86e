// The editor of one policy, as a form or as YAML. Its text is what is tried and saved.

import { h } from "./dom.js";
import { editor, selectLine } from "./editor.js";
import { count } from "./format.js";
import { haForm } from "./ha_elements.js";
import { alert, busy, button, choice, copyButton, elements, fold, icon } from "./parts.js";
import { Trial } from "./trial.js";
import { messageOf } from "./view.js";

const TYPING_PAUSE_MS = 400;
const STORAGE_KEY = "house-rules-rule";
const MODES = [
  ["form", "Form"],
  ["yaml", "YAML"],
];

export class Draft {
  #view;
  #text;
  /** The text that it began with, and the `id` and `yaml` of the policy if that exists. */
  #original;
  #opened;
  /** Null in YAML. Its `values` are changes to the text in its `base`. */
  #form = null;
  #isReady = false;
  /** The text's mistakes and sets. */
  #reading = null;
  #trial = null;
  /** What stands in the way of what the user last asked for. */
  #notice = null;
  #pause;
  #edits = 0;
  #isBusy = false;

  /** Returns the draft that was open when the page was left, if any. */
  static restore(view) {
    const kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
    return kept && new Draft(view, kept);
  }

  constructor(view, { text, original = text, opened, mode = "form" }) {
    [this.#view, this.#text, this.#original, this.#opened] = [view, text, original, opened];
    this.#do(() => this.#switchTo(mode)).then(() => {
      this.#isReady = true;
      view.draw();
    });
  }

  content() {
    if (!this.#isReady) return busy("Loading…");
    const back = { class: "round", "aria-label": "All rules" };
    const choose = (mode) => mode === this.#mode || this.#do(() => this.#switchTo(mode));
    return [
      h(
        "header.draft",
        button(icon("arrow-left"), () => this.#do(() => this.#leave()), back),
        h("h2", this.#opened ? "Edit rule" : "New rule"),
        choice("Editor", MODES, this.#mode, choose),
      ),
      h(
        "div.columns.draft",
        h("section.card", this.#form ? this.#fields() : this.#yaml(), this.#footer()),
        h("section.card", { "aria-label": "Sets" }, h("h2", "What it is about"), this.#sets()),
      ),
      this.#trial?.text === this.#text && [this.#trial.content(), this.#saving()],
      this.#notice && h("div.notice", { key: "notice" }, this.#notice),
    ];
  }

  get #mode() {
    return this.#form ? "form" : "yaml";
  }

  get #notes() {
    const { warnings = [], mistakes = [] } = this.#reading ?? {};
    return [
      ...warnings.map((each) => ({ ...each, tone: "warning" })),
      ...mistakes.map((each) => ({ ...each, tone: "critical" })),
    ];
  }

  #fields() {
    const { base, sections, values, unshown } = this.#form;
    return [
      /(^|\s)#/.test(base) && alert("info", "A change in the form removes the YAML's comments."),
      sections.map(({ title, schema }, index) => {
        const form = haForm(this.#view.hass, schema, values, (all) => this.#fill(schema, all));
        if (title === "More" || title === "Entities") return fold(title, title, form);
        return h("div.fields", { key: title }, index > 0 && h("h3", title), form);
      }),
      unshown.length && h("p.quiet", `Kept as written, and shown in YAML: ${unshown.join(", ")}.`),
    ];
  }

  #yaml() {
    return editor({
      text: this.#text,
      marks: new Map(this.#notes.map(({ line, tone }) => [line, tone])),
      oninput: (text) => {
        this.#text = text;
        this.#edited();
      },
      onsubmit: () => this.#do(() => this.#try()),
    });
  }

  #footer() {
    const blanks = this.#form?.blanks ?? [];
    const notes = blanks.length
      ? h("p.quiet", `It still needs ${new Intl.ListFormat("en").format(blanks)}.`)
      : this.#notes.map((note) => this.#note(note));
    return [
      h("div", { id: "mistakes", key: "mistakes", "aria-live": "polite" }, notes),
      h(
        "footer",
        button("Try it", () => this.#do(() => this.#try()), { class: "filled" }),
        !blanks.length && this.#reading?.block && copyButton(this.#reading.block),
        this.#opened && button("Delete", () => this.#askToDelete(), { class: "danger" }),
      ),
      h("p.quiet", "Trying it shows what it would do. You can then save it."),
    ];
  }

  #note({ line, text, tone }) {
    const show = () => selectLine(this.#view.querySelector("textarea"), line);
    const place = line && !this.#form && [button(`Line ${line}`, show, { class: "link" }), ": "];
    return h(`div.alert.${tone}`, place, text);
  }

  #sets() {
    const { sets = [], policies = [] } = this.#reading ?? {};
    if (!policies.length) return h("p.quiet", "That shows once the rule is whole.");
    if (!sets.length) return h("p.quiet", "It reads no entity.");
    return sets.map((set) => [
      h("h3", set.name, h("span.quiet", ` · ${count(set.total, "match", "matches")}`)),
      set.total ? elements(set) : !set.optional && alert("warning", "Nothing matches this set."),
    ]);
  }

  #saving() {
    const text = this.#trial.isAnswered ? "Save" : "Save without waiting";
    const save = () => this.#do(() => this.#save());
    return h("footer.saving", button(text, save, { class: "filled" }));
  }

  #fill(schema, entered) {
    const old = this.#form.values;
    if (isSame(entered, old)) return;
    const changed = schema.filter(({ name }) => entered[name] !== old[name]);
    const cleared = changed.flatMap(({ clears = [] }) => clears.map((name) => [name, undefined]));
    this.#form.values = { ...entered, ...Object.fromEntries(cleared) };
    this.#edited();
  }

  #edited() {
    this.#edits++;
    if (this.#reading) this.#reading.block = null; // Copy waits for the new text.
    this.#notice = null;
    this.#keep();
    clearTimeout(this.#pause);
    const read = () => this.#view.attempt(this.#read());
    this.#pause = setTimeout(read, TYPING_PAUSE_MS);
  }

  /** Keeps the draft through a reload of the page, and draws it. */
  #keep() {
    if (this.#view.draft !== this) return;
    const kept = { text: this.#text, original: this.#original, opened: this.#opened };
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ ...kept, mode: this.#mode }));
    this.#view.draw();
  }

  /** Brings the text, the fields and the mistakes up to date with the latest edit. */
  async #read() {
    clearTimeout(this.#pause);
    const [edits, form] = [this.#edits, this.#form];
    const filled =
      form && (await this.#view.ask("rules/form", { yaml: form.base, values: form.values }));
    const yaml = filled?.yaml ?? this.#text;
    const reading = await this.#view.ask("draft/read", { yaml });
    if (form !== this.#form) return;
    if (edits !== this.#edits) return this.#read();
    if (form) form.blanks = filled.blanks;
    // Home Assistant's selectors start afresh when they are given another schema.
    if (form && !isSame(form.sections, filled.sections)) form.sections = filled.sections;
    [this.#text, this.#reading] = [yaml, reading];
    this.#keep();
  }

  /** Does one thing that the user asked for at a time, and shows why if it fails. */
  async #do(work) {
    if (this.#isBusy) return;
    [this.#isBusy, this.#notice] = [true, null];
    try {
      await work();
    } catch (error) {
      this.#ask("critical", messageOf(error), {});
    }
    this.#isBusy = false;
    this.#keep();
  }

  /** Shows a notice, with a button for each answer and one that dismisses it. */
  #ask(tone, content, answers) {
    const dismiss = Object.keys(answers).length ? "Cancel" : "Close";
    const buttons = Object.entries({ ...answers, [dismiss]: () => {} }).map(([text, work]) =>
      button(text, () => this.#do(work)),
    );
    this.#notice = h(`div.alert.${tone}`, { role: "alert" }, content, h("footer", buttons));
    this.#view.draw();
  }

  async #switchTo(mode) {
    await this.#read();
    const base = this.#text;
    const form = mode === "form" && (await this.#view.ask("rules/form", { yaml: base }));
    if (base === this.#text) this.#form = form ? { ...form, base } : null;
  }

  async #try() {
    await this.#read();
    const { mistakes, policies } = this.#reading;
    if (this.#form?.blanks.length || mistakes.length || !policies.length) {
      throw new Error(this.#form?.blanks.length ? "Fill in the blanks first." : firstOf(mistakes));
    }
    this.#trial = new Trial(this.#view, this.#text);
    this.#view.draw();
    this.#view.querySelector(".columns + .card").scrollIntoView({ block: "center" });
  }

  async #save() {
    await this.#read();
    if (this.#trial.text !== this.#text) return this.#try();
    await this.#change("save", { yaml: this.#text }, "Saved");
  }

  #askToDelete() {
    const remove = () => this.#change("delete", {}, "Deleted");
    this.#ask("warning", "Delete this rule, with its sensor and its switch?", { "Delete it": remove });
  }

  async #change(command, fields, word) {
    const opened = this.#opened;
    const { done, theirs } = await this.#view.ask(`rules/${command}`, { ...fields, opened });
    if (done) return this.#close(word);
    const current = theirs === null ? undefined : { id: opened.id, yaml: theirs };
    if (!current && command === "delete") return this.#close(word);
    const insist = () => {
      this.#opened = current;
      return this.#change(command, fields, word);
    };
    if (!current) {
      const text = "Somebody else has deleted this rule meanwhile.";
      return this.#ask("warning", text, { "Save it anew": insist });
    }
    const text = "Somebody else has changed this rule meanwhile. This is their version:";
    this.#ask("warning", [text, h("pre", theirs)], {
      [command === "save" ? "Replace it with mine" : "Delete it"]: insist,
      "Drop mine, and edit theirs": () => this.#view.edit({ text: theirs, opened: current }),
    });
  }

  async #leave() {
    await this.#read().catch(() => {}); // A lost connection must not keep anybody here.
    if (this.#text === this.#original) return this.#close();
    this.#ask("warning", "Your changes are not saved.", { "Discard them": () => this.#close() });
  }

  #close(word) {
    sessionStorage.removeItem(STORAGE_KEY);
    this.#view.closeDraft(word);
  }
}

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const firstOf = (mistakes) => mistakes[0]?.text ?? "There is no policy to try.";
