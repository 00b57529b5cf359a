// The agent's own commands, offered after a slash.

import { h, patch } from "../lib/dom.js";

/** @import { InputAgentCommand } from "../api/types.js" */

/**
 * @param {HTMLTextAreaElement} box
 * @param {() => Promise<InputAgentCommand[]>} load
 */
export function commandMenu(box, load) {
  const element = h("div", {
    id: "commands",
    class: "card commands",
    role: "listbox",
    "aria-label": "Commands",
    hidden: true,
  });
  /** Asked for anew with each message that starts with a slash. @type {Promise<InputAgentCommand[]> | undefined} */
  let known;
  /** @type {InputAgentCommand[]} */
  let matches = [];
  let active = 0;

  const draw = () => {
    element.hidden = !matches.length;
    patch(element, matches.map(item));
    if (matches.length) box.setAttribute("aria-activedescendant", `command-${active}`);
    else box.removeAttribute("aria-activedescendant");
    element.children[active]?.scrollIntoView({ block: "nearest" });
  };
  /** @param {InputAgentCommand[]} found */
  const show = (found) => {
    [matches, active] = [found, 0];
    draw();
  };
  /** @param {InputAgentCommand} command */
  const pick = ({ name }) => {
    box.value = `/${name} `;
    box.dispatchEvent(new Event("input"));
    box.focus();
  };
  /** @type {(command: InputAgentCommand, n: number) => HTMLElement} */
  const item = (command, n) =>
    h(
      "div",
      { id: `command-${n}`, role: "option", "aria-selected": String(n === active), onclick: () => pick(command) },
      h("code", {}, `/${command.name}`, command.argumentHint && h("small", {}, ` ${command.argumentHint}`)),
      h("small", { class: "grow clip" }, command.description),
    );

  box.setAttribute("aria-controls", element.id);
  box.addEventListener("input", async () => {
    const typed = box.value;
    if (!typed.startsWith("/")) known = undefined;
    if (!/^\/\S*$/.test(typed)) return show([]);
    const commands = await (known ??= load().catch(() => []));
    const start = typed.slice(1).toLowerCase();
    const place = (/** @type {InputAgentCommand} */ { name }) => name.toLowerCase().indexOf(start);
    if (box.value === typed) show(commands.filter((each) => place(each) >= 0).toSorted((a, b) => place(a) - place(b)));
  });
  const steer = (/** @type {KeyboardEvent} */ event) => {
    if (!matches.length || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
    const isWhole = box.value === `/${matches[active].name}`;
    if (event.key === "Escape" || (event.key === "Enter" && isWhole)) return show([]);
    if (event.key === "Tab" || event.key === "Enter") pick(matches[active]);
    else if (step === undefined) return;
    else {
      active = (active + step) % matches.length;
      draw();
    }
    event.preventDefault();
  };
  // Ahead of the box's own Enter, which sends.
  box.addEventListener("keydown", steer, true);

  return element;
}
