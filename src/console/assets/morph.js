// Changes a part of the page to match a newer copy in place, so that focus, selection and typed text survive.

/** The reader and the forms own these. */
const KEPT = new Set(["open", "aria-busy"]);

const key = (node) => node.getAttribute?.("id") ?? null;

const TEXT_FIELDS = "textarea, input:not([type])";

/** Whether someone has typed something in `node` that has not been sent. */
export const holdsText = (node) => [...(node.querySelectorAll?.(TEXT_FIELDS) ?? [])].some((field) => field.value !== field.defaultValue);

const isBeingTypedIn = (node) => node.contains(document.activeElement) && document.activeElement.matches(TEXT_FIELDS);

/** A part that the newer copy lacks stays for as long as it is being typed in or holds text, and can do nothing. */
function leave(node) {
  if (!holdsText(node) && !isBeingTypedIn(node)) return node.remove();
  if ("left" in node.dataset) return;
  node.dataset.left = "";
  for (const button of node.querySelectorAll("button")) button.disabled = true;
  const note = Object.assign(document.createElement("p"), { className: "left", textContent: "This has been dealt with meanwhile. What you typed is kept here, and is not sent. " });
  note.append(Object.assign(document.createElement("button"), { type: "button", textContent: "Dismiss", onclick: () => node.remove() }));
  node.append(note);
}

function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!KEPT.has(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.attributes) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  copyAttributes(old, fresh);
  const children = [...fresh.childNodes];
  const wanted = new Set(children.map(key));
  const keyed = new Map();
  for (const child of [...old.children].filter(key)) {
    if (wanted.has(key(child))) keyed.set(key(child), child);
    else leave(child);
  }
  const hasLeft = (node) => node?.dataset?.left !== undefined && !keyed.has(key(node));
  let next;
  const moveTo = (node) => {
    for (next = node; hasLeft(next); ) next = next.nextSibling;
  };
  const dropNext = () => {
    const dropped = next;
    moveTo(next.nextSibling);
    leave(dropped);
  };
  moveTo(old.firstChild);
  for (const child of children) {
    let match = keyed.get(key(child));
    // Moving a node would take its focus away, so what stands before it goes instead.
    while (match && next && !key(next)) dropNext();
    if (!key(child) && next && !key(next) && next.nodeName === child.nodeName) match = next;
    if (match && match === next) moveTo(next.nextSibling);
    else old.insertBefore(match ?? child, next);
    if (match) morph(match, child);
  }
  while (next) dropNext();
}
