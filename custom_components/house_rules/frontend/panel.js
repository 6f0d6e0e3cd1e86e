// The panel: a toolbar, tabs, and the subscription that keeps the open view up to date.

import { ConflictsView } from "./conflicts.js";
import { fire, h, render } from "./dom.js";
import { HistoryView } from "./history.js";
import { NotificationsView } from "./notifications.js";
import { NowView } from "./now.js";
import { button, empty, icon } from "./parts.js";
import { RulesView } from "./rules.js";
import { ReportView } from "./report.js";

const STYLES = new URL("panel.css", import.meta.url).href;
const SETTINGS = "/config/integrations/integration/house_rules";
const RETRY_MS = 2000;
const TABS = {
  now: { title: "Now", View: NowView, counted: "violations", forChosenUsers: true },
  rules: { title: "Rules", View: RulesView },
  conflicts: { title: "Conflicts", View: ConflictsView, counted: "conflicts" },
  history: { title: "History", View: HistoryView, forChosenUsers: true },
  report: { title: "Report", View: ReportView },
  notifications: { title: "Notifications", View: NotificationsView },
};

class HouseRulesPanel extends HTMLElement {
  #frame = document.createElement("div");
  #main = document.createElement("main");
  /** Each view is kept while another is shown, with whatever was typed into it. */
  #views = {};
  #tab = "now";
  /** Null while House Rules is not running, and undefined until that is known. */
  #counts;
  #isDenied = false;
  #hass;
  #narrow;
  #prefix;
  #subscription;

  constructor() {
    super();
    const styles = Object.assign(document.createElement("link"), {
      rel: "stylesheet",
      href: STYLES,
    });
    this.#frame.className = "toolbar";
    this.#frame.hidden = this.#main.hidden = true;
    styles.onload = () => (this.#frame.hidden = this.#main.hidden = false);
    this.attachShadow({ mode: "open" }).append(styles, this.#frame, this.#main);
  }

  set hass(hass) {
    const old = this.#hass;
    this.#hass = hass;
    for (const view of Object.values(this.#views)) view.hass = hass;
    if (hass.dockedSidebar !== old?.dockedSidebar) this.#draw();
    if (!hass.connected) this.#subscription = null;
    this.#subscribe();
  }

  set narrow(narrow) {
    this.#narrow = narrow;
    this.#draw();
  }

  set route({ prefix, path }) {
    const name = path.split("/")[1];
    [this.#prefix, this.#tab] = [prefix, Object.hasOwn(TABS, name) ? name : "now"];
    this.#draw();
  }

  connectedCallback() {
    this.#subscribe();
  }

  disconnectedCallback() {
    this.#subscription?.then((unsubscribe) => unsubscribe?.()).catch(() => {});
    this.#subscription = null;
  }

  /** Subscribes, unless already subscribed. After a restart, the command is registered late. */
  #subscribe() {
    const hass = this.#hass;
    if (!this.isConnected || !hass?.connected || this.#subscription) return;
    const message = { type: "house_rules/subscribe" };
    this.#subscription = hass.connection
      .subscribeMessage((news) => this.#hear(news), message, { resubscribe: false })
      .catch(({ code }) => {
        if (code === "unauthorized") this.#hear({ denied: true });
        else setTimeout(() => this.#subscribeAgain(), RETRY_MS);
      });
  }

  #subscribeAgain() {
    this.#subscription = null;
    this.#subscribe();
  }

  #hear({ changed, counts, denied = false }) {
    [this.#counts, this.#isDenied] = [counts, denied];
    if (denied) this.#views = {};
    const view = this.#views[this.#tab];
    if (counts && view?.isConnected && changed.includes(view.topic)) view.changed();
    this.#draw();
  }

  #draw() {
    if (!this.#hass) return;
    if (!this.#tabs.includes(this.#tab)) this.#tab = "now";
    render(this.#frame, this.#toolbar());
    if (this.#isDenied) {
      const text = "An administrator can give you access, in the options of House Rules.";
      render(this.#main, [empty("lock-outline", "You do not have access", text)]);
    } else if (this.#counts === null) {
      const text = "It begins to watch once Home Assistant has started.";
      render(this.#main, [empty("timer-sand", "House Rules is not running yet", text)]);
    } else if (this.#counts) {
      const view = (this.#views[this.#tab] ??= new TABS[this.#tab].View());
      if (view.parentNode === this.#main) return;
      this.#main.replaceChildren(view);
      view.refresh({ hass: this.#hass });
    }
  }

  /** The names of the tabs that this user may open. */
  get #tabs() {
    const isAllowed = (name) => this.#hass.user.is_admin || TABS[name].forChosenUsers;
    return this.#isDenied ? [] : Object.keys(TABS).filter(isAllowed);
  }

  #toolbar() {
    const hasMenu = this.#narrow || this.#hass.dockedSidebar === "always_hidden";
    const menu = { class: "round", "aria-label": "Sidebar toggle" };
    const settings = { href: SETTINGS, "aria-label": "Settings", title: "Settings" };
    return [
      hasMenu && button(icon("menu"), () => fire(this, "hass-toggle-menu"), menu),
      h("h1", "House Rules"),
      h(
        "nav.tabs",
        { "aria-label": "Views" },
        this.#tabs.map((name) => this.#link(name)),
      ),
      this.#hass.user.is_admin && h("a.round", settings, icon("cog-outline")),
    ];
  }

  #link(name) {
    const { title, counted } = TABS[name];
    const open = this.#counts?.[counted];
    return h(
      "a",
      { href: `${this.#prefix}/${name}`, "aria-current": name === this.#tab ? "page" : null },
      title,
      open && h("span.badge", { "aria-label": `(${open} open)` }, open > 999 ? "999+" : open),
    );
  }
}

// A page that stays open through an upgrade loads this again, from a new address.
if (!customElements.get("house-rules-panel")) {
  for (const [name, { View }] of Object.entries(TABS)) {
    customElements.define(`house-rules-${name}`, View);
  }
  customElements.define("house-rules-panel", HouseRulesPanel);
}
