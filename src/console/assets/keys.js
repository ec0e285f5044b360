// Shortcuts. They only move about, and text that is typed in the wrong place never sets one off.

import { holdsText } from "./morph.js";

/** A key that comes this soon after another is a part of some text. */
const TYPING_MS = 1000;

let typedAt = -Infinity;
/** The button that a shortcut has focused. Enter presses it, and any other key lets go of it. */
let aimedAt = null;

export function onKey(event) {
  // A key that is held down would press a button again and again.
  if (event.repeat && ["Enter", " "].includes(event.key) && !event.target.matches("textarea")) {
    if (event.key === "Enter" || event.target.matches("button")) event.preventDefault();
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") document.getElementById("toasts").replaceChildren();
  if (event.key.length !== 1) return;
  const isTyping = event.timeStamp - typedAt < TYPING_MS;
  typedAt = event.timeStamp;
  if (event.target === aimedAt) {
    event.preventDefault();
    aimedAt.blur();
  }
  aimedAt = null;
  if (isTyping || event.target.matches("input, textarea, select")) return;
  const targets = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const target = targets.find((element) => element.ariaKeyShortcuts === event.key);
  // Leaving the page would lose what has been typed on it.
  if (!target || (target.href && holdsText(document.getElementById("main")))) return;
  event.preventDefault();
  target.focus();
  if (target.href) target.click();
  else if (target.matches("button")) aimedAt = target;
}
