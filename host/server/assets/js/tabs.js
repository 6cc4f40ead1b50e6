// Tabs that work as the ARIA pattern has it: one stop for Tab, and arrows between them.

import { byId } from "./dom.js";
import { redraw } from "./frame.js";

/** @param {HTMLElement} list */
export function tabs(list) {
  const all = Array.from(list.querySelectorAll("button"), (tab) => {
    return { tab, panel: byId(tab.getAttribute("aria-controls") ?? "") };
  });
  const state = {
    current: "",
    /** @param {string | undefined} id */
    show(id = "") {
      state.current = id;
      for (const { tab, panel } of all) {
        tab.ariaSelected = String(panel.id === id);
        tab.tabIndex = panel.id === id ? 0 : -1;
        panel.hidden = panel.id !== id;
      }
      redraw();
    },
  };
  all.forEach(({ tab, panel }, index) => {
    tab.id = `${panel.id}-tab`;
    panel.tabIndex = 0;
    panel.setAttribute("aria-labelledby", tab.id);
    tab.addEventListener("click", () => state.show(panel.id));
    tab.addEventListener("keydown", (event) => {
      const to = { ArrowLeft: index - 1, ArrowRight: (index + 1) % all.length, Home: 0, End: -1 }[
        event.key
      ];
      const next = to === undefined ? undefined : all.at(to);
      if (!next) return;
      event.preventDefault();
      state.show(next.panel.id);
      next.tab.focus();
    });
  });
  state.show(all[0]?.panel.id);
  return state;
}
