// The maintenance windows in the Now tab, and the form with which an admin plans one.

import { h } from "./dom.js";
import { moment } from "./format.js";
import { haForm, loadHaElements } from "./ha_elements.js";
import { alert, button, chip, fold, icon } from "./parts.js";
import { messageOf } from "./view.js";
import { signature } from "./violation.js";

const CALL = { type: "call_service", domain: "house_rules" };
const BLANK = { duration: { days: 0, hours: 1, minutes: 0, seconds: 0 } };
const EVERYTHING = "This covers every policy everywhere, the critical ones too.";

export function maintenanceCard(view, { maintenance, past_maintenance }) {
  const { form } = view;
  const isAdmin = view.hass.user.is_admin;
  const rows = (windows) => h("ul.rows", windows.map((each) => windowRow(view, each, isAdmin)));
  return (
    (isAdmin || maintenance.length || past_maintenance.length) &&
    h(
      "section.card.maintenance",
      { key: "maintenance", "aria-label": "Maintenance" },
      h(
        "header",
        h("span.sign.plain", icon("wrench-outline")),
        h("h2", "Maintenance"),
        isAdmin && !form.values && button("Plan…", () => form.open({})),
      ),
      form.values && form.content(),
      rows(maintenance),
      past_maintenance.length && fold("past", "Earlier maintenance", rows(past_maintenance)),
    )
  );
}

function windowRow(view, window, isAdmin) {
  const { hass } = view;
  const { id, start, end, policies, floors, areas, comment, is_active, ended_at } = window;
  const isPending = !window.is_over;
  const places = [...floors, ...areas].join(", ") || "Everywhere";
  const ending = Date.parse(ended_at) < Date.parse(start) ? "Called off" : "Ended";
  const finish = view.tap({ ...CALL, service: "end_maintenance", service_data: { id } });
  return h(
    "li.split",
    { key: id },
    h(
      "div",
      h(
        "p.lead",
        comment || "Maintenance",
        isPending && chip(is_active ? "warning" : "plain", is_active ? "In progress" : "Planned"),
        window.hold_responses && chip("plain", "Holds responses"),
      ),
      h("p", `${policies.join(", ") || "All policies"} · ${places}`),
      h(
        "p.quiet",
        `${moment(hass, start)} to ${moment(hass, end)}. Set${signature(hass, window)}.`,
        ended_at && ` ${ending}${signature(hass, { by: window.ended_by, time: ended_at })}.`,
      ),
    ),
    isAdmin && isPending && h("div.actions", button(is_active ? "End now" : "Call off", finish)),
  );
}

/** The form for a new window. `values` is null while it is closed. */
export class MaintenanceForm {
  values = null;
  #view;
  #schema;
  #error;

  constructor(view) {
    this.#view = view;
  }

  async open(values) {
    const view = this.#view;
    const work = Promise.all([view.ask("maintenance_policies"), loadHaElements(view.hass)]);
    const [answer] = (await view.attempt(work)) ?? [];
    if (!answer) return;
    this.#schema = schema(answer.policies, Object.keys(view.data.floors).length);
    this.#set({ ...BLANK, ...values });
    view.querySelector(".maintenance").scrollIntoView({ block: "center" });
  }

  content() {
    const { policy, area_id, floor_id, day, time } = this.values;
    const isEverything = ![policy, area_id, floor_id].some((ids) => ids?.length);
    return h(
      "div.plan",
      h("p.quiet", "Violations are snoozed meanwhile. What is still broken at the end is announced."),
      haForm(this.#view.hass, this.#schema, this.values, (values) => this.#set(values)),
      isEverything && alert("warning", EVERYTHING),
      this.#error && alert("critical", this.#error),
      h(
        "div.actions",
        button(day || time ? "Plan" : "Start now", () => this.#save(), { class: "filled" }),
        button("Cancel", () => this.#set(null)),
      ),
    );
  }

  #set(values, error) {
    [this.values, this.#error] = [values, error];
    this.#view.draw();
  }

  async #save() {
    const { values } = this;
    if (!values) return;
    const { day, time, ...rest } = values;
    const today = new Date().toLocaleDateString("sv", { timeZone: this.#view.hass.config.time_zone });
    const start = (day || time) && `${day || today} ${time || "00:00"}`;
    const given = Object.entries({ ...rest, start }).filter(([, each]) => each && each.length !== 0);
    const service_data = Object.fromEntries(given);
    this.values = null; // So that a second tap adds no second window.
    try {
      await this.#view.hass.callWS({ ...CALL, service: "start_maintenance", service_data });
      this.#view.refresh();
    } catch (error) {
      this.#set(values, messageOf(error));
    }
  }
}

function schema(policies, hasFloors) {
  const options = Object.entries(policies).map(([value, label]) => ({ value, label }));
  const field = (name, label, selector, helper) => ({ name, label, selector, helper });
  return [
    field("comment", "Comment", { text: {} }),
    hasFloors && field("floor_id", "Floors", { floor: { multiple: true } }),
    field("area_id", "Areas", { area: { multiple: true } }),
    field("policy", "Only these policies", { select: { options, multiple: true, mode: "dropdown" } }),
    // Home Assistant's field for both together is wider than a phone.
    field("day", "Start day, if not today", { date: {} }),
    field("time", "Start time, if not now", { time: { no_second: true } }),
    field("duration", "Duration", { duration: { enable_day: true, enable_second: false } }),
    field("hold_responses", "Hold responses", { boolean: {} }, "The policies' own actions wait too."),
  ].filter(Boolean);
}
