// Starts the page.

import { onClick, submit } from "./forms.js";
import { onKey } from "./keys.js";
import { follow } from "./live.js";
import { keepToken } from "./net.js";

if (keepToken()) {
  location.replace("./");
} else if (document.getElementById("top")) {
  document.addEventListener("click", onClick, { capture: true });
  document.addEventListener("submit", submit);
  document.addEventListener("keydown", onKey);
  document.addEventListener("change", ({ target }) => target.matches(".filters select") && target.form.requestSubmit());
  // On a narrow screen the tabs are a row that scrolls.
  const tab = document.querySelector("#tabs [aria-current]");
  if (tab) tab.parentNode.scrollLeft = tab.offsetLeft - tab.parentNode.clientWidth / 3;
  document.body.classList.add("ready");
  follow();
}
