// The base class of the tabs: it asks the integration, and draws the answer.

import { render } from "./dom.js";
import { alert, busy, toast } from "./parts.js";

/**
 * A subclass has `load()`, whose result becomes `data`, and `content(data)`.
 * The panel gives it `hass`, and refreshes it when its `topic` changes.
 */
export class View extends HTMLElement {
  /** The milliseconds for which a change waits, if it follows another. */
  rest = 0;
  #loading = false;
  #stale = false;
  #refreshTimer = null;
  #error = null;

  ask(command, fields) {
    return this.hass.callWS({ type: `house_rules/${command}`, ...fields });
  }

  /** Returns the result of something that the user asked for, or shows a toast if it fails. */
  async attempt(work) {
    try {
      return await work;
    } catch (error) {
      toast(this, messageOf(error));
    }
  }

  changed() {
    this.#refreshTimer ??= setTimeout(() => {
      this.#refreshTimer = null;
      if (this.isConnected) this.refresh();
    }, this.rest);
  }

  /** Applies some settings, and loads again. Only one request is in flight at a time. */
  async refresh(settings) {
    Object.assign(this, settings).draw();
    this.#stale = true;
    while (this.#stale && !this.#loading) {
      [this.#stale, this.#loading] = [false, true];
      try {
        [this.data, this.#error] = [await this.load(), null];
      } catch (error) {
        this.#error = messageOf(error);
      }
      this.#loading = false;
      this.draw();
    }
  }

  /** Goes to the top of another page of the view's main list. */
  turn = (offset) => {
    this.refresh({ offset });
    this.scrollIntoView();
  };

  draw() {
    render(this, [
      this.#error && alert("critical", this.#error),
      this.data ? this.content(this.data) : !this.#error && busy("Loading…"),
    ]);
  }
}

export const messageOf = (error) => error.message ?? "The connection to Home Assistant was lost";
