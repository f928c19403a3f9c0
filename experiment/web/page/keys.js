// Key events under the names that protocols use. As on the rig, a name is a position on a US keyboard.

const SPECIAL_KEYS = {
  ArrowLeft: "left",
  ArrowRight: "right",
  ArrowUp: "up",
  ArrowDown: "down",
  Space: "space",
  Enter: "return",
  NumpadEnter: "return",
  Escape: "escape",
  Tab: "tab",
  Backspace: "backspace",
  ShiftLeft: "lshift",
  ShiftRight: "rshift",
  ControlLeft: "lctrl",
  ControlRight: "rctrl",
};

/** The names that a key may go by, the likeliest first. */
export function namesOf({ code = "" }) {
  if (Object.hasOwn(SPECIAL_KEYS, code)) return [SPECIAL_KEYS[code]];
  if (/^Numpad\d$/.test(code)) return [`num_${code.at(-1)}`, code.at(-1)];
  const match = code.match(/^(?:Key|Digit)?([A-Z0-9]|F\d\d?|Comma|Period|Slash|Minus|Equal)$/);
  return match ? [match[1].toLowerCase()] : [];
}

/** Reloading, zooming and changing tabs stay the browser's. */
export function isShortcut(event) {
  return event.metaKey || event.altKey || (event.ctrlKey && /^[KDME]|^Tab/.test(event.code));
}
