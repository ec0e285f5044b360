// Posts each form to its own JSON route, and says what came of it.

import { SETTLE_MS, isSettled, isStop, pause, refresh } from "./live.js";
import { clearTheWay, send } from "./net.js";

const TOAST_MS = 6000;
const TOASTS_MAX = 4;

const pieces = (text, separator) => text.split(separator).map((piece) => piece.trim()).filter(Boolean);
/** Examples are written for a shell, so a value may come in quotes that are no part of it. */
const unquoted = (value) => value.replace(/^'([^']*)'$/, "$1");
const pair = (line) => [line.split("=")[0].trim(), unquoted(line.split("=").slice(1).join("=").trim())];
const READERS = {
  text: (text) => text,
  json: JSON.parse,
  number: Number,
  list: (text) => pieces(text, ","),
  pairs: (text) => Object.fromEntries(pieces(text, "\n").map(pair)),
};

/** A field that is empty is left out, and one named `a.b` goes in the object `a`. */
function read(form, submitter) {
  const json = {};
  for (const field of form.elements) {
    const chosen = { submit: field === submitter, radio: field.checked, checkbox: field.checked }[field.type] ?? true;
    if (!field.name || !chosen || !field.value.trim()) continue;
    const value = READERS[field.dataset.as ?? "text"](field.value.trim());
    const [outer, inner] = field.name.split(".");
    json[outer] = inner ? { ...json[outer], [inner]: value } : value;
  }
  return json;
}

/** Only good news leaves by itself. */
function toast(tone, text) {
  const toasts = document.getElementById("toasts");
  const note = Object.assign(document.createElement("button"), { className: `toast ${tone}`, title: "Dismiss" });
  // An error may quote an agent.
  note.textContent = text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
  note.onclick = () => note.remove();
  toasts.append(note);
  if (toasts.children.length > TOASTS_MAX) toasts.firstChild.remove();
  if (tone === "good") setTimeout(() => note.remove(), TOAST_MS);
  return note;
}

function tellStop({ recorded, stops, sessions, calculations, unreadable }) {
  const isLost = (session) => session.outcome === "unknown" && !session.settled;
  const reached = [...stops, ...sessions, ...calculations.filter((work) => work.cause)];
  const unknown = [
    ...stops.filter((stop) => stop.cessation !== "verified" && stop.quarantined),
    ...sessions.filter(isLost),
    ...calculations.filter((work) => work.cessation === "unknown"),
  ].length;
  const verified = reached.length - unknown;
  if (!recorded) toast("bad", "Halted, but not recorded: a restart will not know of this stop.");
  if (unknown) toast("unknown", `${unknown} of ${reached.length} not seen to stop: unknown. See the Inbox.`);
  else if (unreadable) toast("unknown", `Other work may still be running, and cannot be shown, because ${unreadable.message}.`);
  else if (stops.some((stop) => stop.quarantined)) toast("unknown", "The stop is verified, but an outcome is unknown. See Quarantine.");
  else if (recorded) toast("good", verified ? `Stopped: ${verified} verified.` : "Recorded. Nothing was running.");
}

function tellCancel({ cancel, uncertain }) {
  if (cancel !== "observed") toast("unknown", "Cancellation is requested, but the work has not been seen to stop.");
  else if (uncertain) toast("unknown", "Cancellation is observed, but a turn's outcome is unknown. See the task.");
  else toast("good", "Cancellation is observed.");
}

function tellFailure(error, urgent) {
  if (error) {
    const message = error.message.charAt(0).toUpperCase() + error.message.slice(1);
    toast(error.kind === "unknown" ? "unknown" : "bad", `${message}. ${error.hint}`);
  } else {
    const next = urgent ? "To be sure, run: checkrein stop --all" : "Look before you try again.";
    toast("unknown", `There was no answer, so that may or may not have taken effect. ${next}`);
  }
}

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** The second half of a double click does nothing, whatever is under the pointer by then. Nor does a click on a button that has just moved. */
export function onClick(event) {
  const form = event.target.closest("button")?.form;
  if (form?.dataset.post && (event.detail > 1 || (event.detail === 1 && !isSettled(form)))) event.preventDefault();
}

export async function submit(event) {
  const { target: form, submitter } = event;
  if (!form.dataset.post) return;
  event.preventDefault();
  const urgent = "urgent" in form.dataset;
  if (!isStop(form) && (form.ariaBusy || ("signs" in form.dataset && !isSettled(form)))) return;
  if (urgent) clearTheWay();
  const stopping = urgent && toast("busy", "Stopping, and waiting for the evidence…");
  form.ariaBusy = "true";
  const { status, body } = await send(`api/${form.dataset.post}`, { json: read(form, submitter), urgent });
  if (stopping) stopping.remove();
  const hadFocus = form.contains(document.activeElement) || !form.isConnected;
  if (status !== 200 || (!body && !form.dataset.none)) {
    tellFailure(body?.error, urgent);
  } else if ("follow" in { ...form.dataset, ...submitter?.dataset }) {
    location.assign(`${form.dataset.follow || "show?id="}${body.mission ?? body.account}`);
    // The browser may come back to this very page.
    return addEventListener("pageshow", () => (form.ariaBusy = null), { once: true });
  } else {
    form.reset();
    // A card that is being typed in would stay, and a second Enter would send the empty form.
    if (hadFocus) document.getElementById("main").focus({ preventScroll: true });
    if (form.dataset.save) save(form.dataset.save, body.proof);
    if (urgent) (body.task ? tellCancel : tellStop)(body);
    else if (!body) toast("unknown", form.dataset.none);
    else if (form.dataset.done) toast("good", form.dataset.done);
  }
  await Promise.all([refresh(), status === 200 && pause(SETTLE_MS)]);
  form.ariaBusy = null;
}
