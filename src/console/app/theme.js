// Light, dark, or whichever the system uses.

import { button } from "../ui/buttons.js";

const KEY = "phonond.theme";
const THEMES = ["system", "light", "dark"];

const chosen = () => localStorage.getItem(KEY) ?? THEMES[0];

export function applyTheme() {
  document.documentElement.dataset.theme = chosen();
}

export function themeButton() {
  const label = new Text(`Theme: ${chosen()}`);
  const next = () => {
    localStorage.setItem(KEY, THEMES[(THEMES.indexOf(chosen()) + 1) % THEMES.length]);
    label.data = `Theme: ${chosen()}`;
    applyTheme();
  };
  const control = button("", next, { look: "nav-item harmless", symbol: "theme" });
  control.append(label);
  return control;
}
