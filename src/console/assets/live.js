// Keeps the page current: it waits for the log to grow, and then fetches the page again.

import { morph } from "./morph.js";
import { abortReads, adoptToken, send } from "./net.js";

/** Time changes a page too, as when a deadline passes. */
const QUIET_SECONDS = 15;
const RETRY_MS = 1000;
const PAUSE_MS_MIN = 200;
/** A button ignores clicks for this long after it has moved or been used, since they were meant for something else. */
export const SETTLE_MS = 600;

/** The page is not redrawn until the pointer has been this long at rest over a list, or has left it. */
const AIM_MS = 1500;

const part = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const signers = () => [...document.querySelectorAll("form[data-signs]")];
/** A stop is always heard. */
export const isStop = (form) => ["stop", "stop-all"].includes(form.dataset.post);
const guarded = () => [...document.querySelectorAll("form[data-post]")].filter((form) => !isStop(form));
const place = (form) => Math.round(form.getBoundingClientRect().top);
let asked = 0;
let drawn = 0;

/** The fade is the guard's only clock, so a button never looks ready while it still ignores clicks. */
export const isSettled = (form) => form.getAnimations({ subtree: true }).length === 0;

function unsettle(form) {
  for (const button of form.querySelectorAll("button")) button.animate({ opacity: [0.3, 0.3, 1] }, SETTLE_MS);
}

function redraw(page, withMain) {
  const places = new Map(guarded().map((form) => [form, place(form)]));
  document.title = page.title;
  adoptToken(page);
  for (const id of withMain ? ["top", "banners", "tabs", "main"] : ["top", "banners"]) {
    morph(part(id), page.getElementById(id));
  }
  guarded().filter((form) => places.get(form) !== place(form)).forEach(unsettle);
}

function sayOffline(text) {
  part("offline").hidden = !text;
  part("offline").firstChild.textContent = text;
  document.body.classList.toggle("offline", Boolean(text));
}

/** Says whether the page is now current. */
export async function refresh() {
  const turn = ++asked;
  const { status, body, aborted } = await send(location.href, { type: "document" });
  if (aborted || turn < drawn) return false;
  drawn = turn;
  const framed = Boolean(body?.getElementById("top"));
  // While the daemon is away, what was shown and typed stays, and is marked as old.
  const current = framed && status < 500;
  if (framed) sayOffline(current || body.getElementById("down") ? "" : "The runtime is busy, so this page is out of date. Stop all still works.");
  else if (status === 0) sayOffline("The console does not answer, so this page is out of date. To stop everything, run: checkrein stop --all");
  else sayOffline("You are no longer logged in, so this page is out of date and Stop all will not work. Log in again.");
  if (framed) redraw(body, current);
  part("main").classList.toggle("stale", !current);
  return current;
}

let wake = () => {};
const untilVisible = () => new Promise((resolve) => (wake = resolve));

export async function follow() {
  // The second half of a double click on a link lands on the new page.
  signers().forEach(unsettle);
  // A hidden tab holds no connection open.
  document.addEventListener("visibilitychange", () => (document.hidden ? abortReads() : wake()));
  let aimedAt = -Infinity;
  document.addEventListener("pointermove", ({ target }) => (aimedAt = target.closest?.(".rows") ? performance.now() : -Infinity));
  for (let current = true; ; ) {
    const head = part("top").dataset.head;
    const wait = document.querySelector("[data-every]")?.dataset.every ?? QUIET_SECONDS;
    if (document.hidden) await Promise.race([untilVisible(), pause(QUIET_SECONDS * 1000)]);
    else if (!current || !head) await pause(RETRY_MS);
    else if ((await send(`api/events?after=${head}&limit=1&wait=${wait}`)).aborted) await pause(PAUSE_MS_MIN);
    while (performance.now() - aimedAt < AIM_MS) await pause(PAUSE_MS_MIN);
    const began = performance.now();
    current = await refresh();
    // However busy the log, one page takes only a part of the runtime's time.
    await pause(Math.min(Math.max(PAUSE_MS_MIN, 2 * (performance.now() - began)), 2 * RETRY_MS));
  }
}
