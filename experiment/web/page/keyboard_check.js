// The check of the response keys, and what the participant's layout prints on each key.

import { isShortcut, namesOf } from "./keys.js";
import { element, paragraph, showPanel } from "./panel.js";

// "_" is a key that no protocol can name.
const ROWS = [
  "_ 1 2 3 4 5 6 7 8 9 0 minus equal backspace",
  "tab q w e r t y u i o p _ _ _",
  "capslock a s d f g h j k l _ _ return",
  "lshift z x c v b n m comma period slash rshift",
  "space",
];

/** What each key types, by its name. Empty in Firefox and Safari, which do not tell. */
export async function readLayout() {
  const characters = await navigator.keyboard?.getLayoutMap().catch(() => null);
  const entries = Array.from(characters ?? [], ([code, key]) => [namesOf({ code })[0], toCharacter(key)]);
  return Object.fromEntries(entries.filter(([name]) => name));
}

/** Returns what each key without a prompt types. Those are shown by their position in a diagram. */
export async function checkKeys(checks, texts) {
  const layout = {};
  for (const [name, prompt] of checks) {
    if (prompt === null) showPanel(`key_${name}`, paragraph(texts.key_position), drawKeyboard(name));
    else showPanel(`key_${name}`, paragraph(prompt));
    const { key } = await waitForKey(name);
    if (prompt === null) layout[name] = toCharacter(key);
  }
  return layout;
}

function toCharacter(key) {
  return key.length <= 2 ? key.toLowerCase() : ""; // longer ones are names, such as "Dead"
}

function drawKeyboard(target) {
  const drawKey = (name) => element("span", { className: `key-${name}${name === target ? " target" : ""}` });
  const rows = ROWS.map((row) => element("div", {}, ...row.split(" ").map(drawKey)));
  return element("div", { className: "keyboard" }, ...rows);
}

/** Any other key lights up in the diagram, which guides the participant to the right one. */
function waitForKey(name) {
  return new Promise((resolve) => {
    addEventListener("keydown", function listen(event) {
      const names = namesOf(event);
      if (event.repeat || isShortcut(event)) return;
      document.querySelector(".keyboard .pressed")?.classList.remove("pressed");
      document.querySelector(`.key-${names[0]}`)?.classList.add("pressed");
      if (!names.includes(name)) return;
      event.preventDefault();
      removeEventListener("keydown", listen);
      resolve(event);
    });
  });
}
