// Notifications: who is told, reminders, escalation, quiet hours, and a test message.

import { h } from "./dom.js";
import { haForm, loadHaElements } from "./ha_elements.js";
import { alert, button, chip, icon, toast } from "./parts.js";
import { messageOf, View } from "./view.js";

const OPTIONS = "/config/integrations/integration/house_rules";
const WAIT = { duration: { enable_second: false } };
const TIME = { time: { no_second: true } };
const SEVERITIES = [
  { value: "warning", label: "Warning" },
  { value: "critical", label: "Critical" },
];

const field = (name, label, selector) => ({ name, label, selector });
const required = (...parts) => ({ ...field(...parts), required: true });
const grid = (...schema) => ({ type: "grid", name: "", column_min_width: "240px", schema });
const isBlank = (wait) => !Object.values(wait ?? {}).some(Boolean);

/**
 * The settings' keys, each with its form. With `add`, the key is a list of such forms.
 * With `isBare`, the form's one field is the key itself. With `isSingle`, the list has one at most.
 */
function sections(recipients) {
  return {
    notify: {
      title: "Default recipients",
      about: "They are told when a rule is broken, unless the rule or its place has recipients of its own.",
      schema: [recipients],
      isBare: true,
    },
    recipients: {
      title: "By area, floor or label",
      about:
        "These are told instead of the default recipients. One matching area, floor or label is enough.",
      schema: [
        grid(
          field("area", "Areas", { area: { multiple: true } }),
          field("floor", "Floors", { floor: { multiple: true } }),
        ),
        field("label", "Labels", { label: { multiple: true } }),
        recipients,
      ],
      add: ["Add a place or label", {}],
    },
    reminders: {
      title: "Reminders",
      about: "Repeat a message until someone acknowledges it. Leave a time empty for none.",
      schema: [
        grid(
          field("warning", "For a warning, every", WAIT),
          field("critical", "If it is critical, every", WAIT),
        ),
      ],
    },
    escalation: {
      title: "Escalation",
      about: "Tell someone else when nobody has acknowledged a message.",
      schema: [
        grid(
          required("after", "After", WAIT),
          field("severity", "For", { select: { multiple: true, options: SEVERITIES } }),
        ),
        recipients,
      ],
      add: ["Add an escalation", { after: { minutes: 15 }, severity: ["warning", "critical"] }],
    },
    quiet_hours: {
      title: "Quiet hours",
      about: "Only critical rules send messages then. The rest is told when they end.",
      schema: [grid(required("from", "From", TIME), required("to", "To", TIME))],
      add: ["Set quiet hours", { from: "22:00:00", to: "07:00:00" }],
      isSingle: true,
    },
    snooze_for: {
      title: "Buttons on the phone",
      about: "Messages to the Home Assistant app have Acknowledge and Snooze buttons.",
      schema: [required("snooze_for", "Snooze for", WAIT)],
      isBare: true,
    },
  };
}

export class NotificationsView extends View {
  /** A reload of the YAML leads to an analysis, so this topic covers it. */
  topic = "conflicts";
  /** The keys that have been edited, and not yet saved. */
  #edits = {};
  #refusal = null;
  #test = { notify: null, errors: null, isUnderWay: false };

  async load() {
    const [answer] = await Promise.all([this.ask("notifications"), loadHaElements(this.hass)]);
    const options = Object.entries(answer.targets).map(([value, label]) => ({ value, label }));
    const targets = { select: { multiple: true, custom_value: true, mode: "dropdown", options } };
    const recipients = field("notify", "Add a recipient", targets);
    return { ...answer, sections: sections(recipients), testSchema: [recipients] };
  }

  get #settings() {
    return { ...this.data.settings, ...this.#edits };
  }

  content({ sections, is_on: isOn }) {
    const options = h("a", { href: OPTIONS }, "the integration's options");
    return [
      !isOn && alert("warning", h("p", "Nothing is sent: messages are off in ", options, ".")),
      Object.entries(sections).map(([key, section]) => this.#section(key, section)),
      this.#testCard(),
      Object.keys(this.#edits).length > 0 && this.#saveBar(),
    ];
  }

  #section(key, section) {
    const isLocked = this.data.in_yaml.includes(key);
    return h(
      "section.card.settings",
      { key, "aria-label": section.title },
      h("header", h("h2", section.title), isLocked && chip("plain", "Set in YAML")),
      h("p.quiet", section.about),
      this.#fields(key, section, isLocked),
    );
  }

  #fields(key, { schema, add, isBare, isSingle }, isLocked) {
    const value = this.#settings[key];
    const set = (to) => this.#edit(key, to);
    const form = (data, onchange) =>
      haForm(this.hass, schema, data, onchange, { ".disabled": isLocked });
    if (isBare) return form({ [key]: value }, (data) => set(data[key]));
    if (!add) return form(value, set);
    const items = isSingle ? [value].filter(Boolean) : value;
    const setItems = (to) => set(isSingle ? (to[0] ?? null) : to);
    const remove = { class: "round", "aria-label": "Remove", title: "Remove" };
    const [addText, blank] = add;
    const canAdd = !isLocked && !(isSingle && value);
    return [
      items.map((item, index) =>
        h(
          "div.item",
          form(item, (data) => setItems(items.with(index, data))),
          !isLocked &&
            button(icon("delete-outline"), () => setItems(items.toSpliced(index, 1)), remove),
        ),
      ),
      canAdd && button(addText, () => setItems([...items, blank])),
    ];
  }

  #edit(key, value) {
    [this.#edits[key], this.#refusal, this.#test.errors] = [value, null, null];
    this.draw();
  }

  #saveBar() {
    return h(
      "footer.card.unsaved",
      this.#refusal ? alert("critical", this.#refusal) : h("p", "Not saved yet"),
      button("Discard", () => this.#forgetEdits()),
      button("Save", () => this.#save(), { class: "filled" }),
    );
  }

  #forgetEdits() {
    [this.#edits, this.#refusal] = [{}, null];
    this.draw();
  }

  async #save() {
    const settings = this.#settings;
    const reminders = Object.entries(settings.reminders).filter(([, wait]) => !isBlank(wait));
    settings.reminders = Object.fromEntries(reminders);
    for (const key of this.data.in_yaml) delete settings[key];
    try {
      await this.ask("notifications/save", { settings });
    } catch (error) {
      this.#refusal = messageOf(error);
      return this.draw();
    }
    await this.refresh();
    this.#forgetEdits();
    toast(this, "Saved");
  }

  #testCard() {
    const { errors, isUnderWay } = this.#test;
    const notify = this.#test.notify ?? this.#settings.notify ?? [];
    const isIdle = !isUnderWay && notify.length > 0;
    const name = (target) => this.data.targets[target] ?? target;
    return h(
      "section.card.settings",
      { key: "test", "aria-label": "Test" },
      h("h2", "Test"),
      h("p.quiet", "It is sent at once, even in quiet hours."),
      haForm(this.hass, this.data.testSchema, { notify }, (data) =>
        this.#setTest({ notify: data.notify ?? [], errors: null }),
      ),
      button("Send a test", () => isIdle && this.#sendTest(notify), { "aria-disabled": !isIdle }),
      h(
        "div.outcomes",
        { role: "status" },
        Object.entries(errors ?? {}).map(([target, error]) =>
          error
            ? alert("critical", `Not sent to ${name(target)}: ${error}`)
            : alert("good", `Sent to ${name(target)}`),
        ),
      ),
    );
  }

  #setTest(state) {
    Object.assign(this.#test, state);
    this.draw();
  }

  async #sendTest(notify) {
    this.#setTest({ errors: null, isUnderWay: true });
    const answer = await this.attempt(this.ask("notifications/test", { notify }));
    this.#setTest({ errors: answer?.errors, isUnderWay: false });
  }
}
