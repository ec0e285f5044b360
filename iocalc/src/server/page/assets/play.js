"use strict";

const orderForm = document.getElementById("order-form");
const command = orderForm.elements.command;
const orderNotice = orderForm.querySelector(".notice");
const help = document.getElementById("help");
const undrawn = new Map();
const REDRAW_MS = 250;
let redrawAfter = 0;
let answeredAt = 0;

// The server writes every part's HTML, and escapes what players type.
function draw(html, element) {
  element.innerHTML = html;
}

function redraw() {
  undrawn.forEach(draw);
  undrawn.clear();
  redrawAfter = performance.now() + REDRAW_MS;
}

// What IOCALC players read changes at once. The pictures follow, no faster than an eye can.
function show(parts) {
  for (const [id, html] of Object.entries(parts)) {
    const element = document.getElementById(id);
    if (element.closest("[data-testid]")) {
      draw(html, element);
    } else {
      if (undrawn.size === 0) setTimeout(redraw, redrawAfter - performance.now());
      undrawn.set(element, html);
    }
  }
}

// Synchronous on purpose: IOCALC players read the report the moment their click returns.
function post(form, path) {
  const request = new XMLHttpRequest();
  request.open("POST", path, false);
  request.setRequestHeader("Content-Type", "application/json");
  try {
    const after = Number(/\d+/.exec(document.getElementById("report").textContent));
    request.send(JSON.stringify({ ...Object.fromEntries(new FormData(form)), after }));
    const answer = JSON.parse(request.responseText);
    return answer.error ? { refused: true, notice: answer.error.message } : answer;
  } catch {
    return { refused: true, notice: "The game did not answer. Reload the page to see where it stands." };
  }
}

function onSubmit(form, afterwards) {
  const notice = form.querySelector(".notice");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const update = post(form, event.submitter?.getAttribute("formaction") ?? form.getAttribute("action"));
    answeredAt = performance.now();
    notice.textContent = update.notice;
    show(update.parts ?? {});
    afterwards?.(update);
  });
}

// One gesture does one thing. The later clicks of a double click are dropped wherever they land, since the first may
// have moved the page. So is a click that was made while the page was waiting for the game's answer to an earlier one.
function dropRepeatedClick(event) {
  if (event.detail > 1 || event.timeStamp < answeredAt) {
    event.preventDefault();
    event.stopPropagation();
  }
}

// A held key presses nothing again. Playing empties the box, so Enter in an empty box is the second of two presses.
function dropRepeatedEnter(event) {
  if (event.key !== "Enter") return;
  const isEmpty = event.target === command && command.value.trim() === "";
  if (isEmpty || event.repeat || event.timeStamp < answeredAt) event.preventDefault();
  if (isEmpty) orderNotice.textContent ||= "Type an order, or press Play season to leave this season to the advisor.";
}

document.addEventListener("click", dropRepeatedClick, { capture: true });
document.addEventListener("keydown", dropRepeatedEnter, { capture: true });
document.getElementById("open-help").addEventListener("click", () => help.showModal());
document.getElementById("close-help").addEventListener("click", () => help.close());

onSubmit(orderForm, (update) => {
  if (!update.refused || update.help) orderForm.reset();
  if (update.help) help.showModal();
  orderNotice.classList.toggle("hint", Boolean(update.hint));
  if (update.hint) {
    // A phone's box is too short to show a whole command.
    orderNotice.textContent = `Hint: ${update.hint}.`;
    command.value = update.hint;
    command.focus();
  }
});
onSubmit(document.getElementById("trial-form"));
onSubmit(document.getElementById("new-form"), (update) => {
  if (update.refused) return;
  orderForm.reset();
  orderNotice.textContent = "";
  document.getElementById("trial-result").replaceChildren();
  document.documentElement.scrollTo(0, 0);
  command.focus();
});

document.getElementById("orders").addEventListener("click", (event) => {
  const order = event.target.closest("button")?.value;
  if (order) {
    const earlier = command.value.trim();
    command.value = earlier ? `${earlier} and ${order}` : order;
    command.focus();
  }
});
