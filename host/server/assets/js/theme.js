// Light or dark: as the system has it, unless the user picks one.

import { byId } from "./dom.js";
import { redraw } from "./frame.js";

const KEY = "paddock.theme";
const THEMES = ["auto", "light", "dark"];
const toggle = byId("theme");

/** @param {string} theme */
function apply(theme) {
  document.documentElement.dataset.theme = theme;
  toggle.textContent = `Theme: ${theme}`;
  redraw();
}

toggle.addEventListener("click", () => {
  const current = THEMES.indexOf(document.documentElement.dataset.theme ?? "");
  const next = THEMES[current + 1] ?? "auto";
  localStorage.setItem(KEY, next);
  apply(next);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
apply(localStorage.getItem(KEY) ?? "auto");
