// Home Assistant's own forms and selectors, which it loads only with its own pages.

import { h } from "./dom.js";

let loading;

/** Loads the code and the words of the automation editor, which has all that a form needs. */
export function loadHaElements(hass) {
  const loadPage = (router, page) => router.routerOptions.routes[page].load();
  const loadCode = async () => {
    const root = document.querySelector("home-assistant").shadowRoot;
    const main = root.querySelector("home-assistant-main");
    await loadPage(main.shadowRoot.querySelector("partial-panel-resolver"), "config");
    await loadPage(document.createElement("ha-panel-config"), "automation");
  };
  loading ??= Promise.all([loadCode(), hass.loadFragmentTranslation("config")]).catch((error) => {
    loading = null;
    throw new Error("Home Assistant's forms could not be loaded", { cause: error });
  });
  return loading;
}

const computeLabel = (field) => field.label;
const computeHelper = (field) => field.helper;

/** A form whose fields each have a `label`, and perhaps a `helper`. */
export function haForm(hass, schema, data, onchange, props = {}) {
  return h("ha-form", {
    ".hass": hass,
    ".schema": schema,
    ".data": data,
    ".computeLabel": computeLabel,
    ".computeHelper": computeHelper,
    "@value-changed": ({ detail }) => onchange(detail.value),
    ...props,
  });
}
