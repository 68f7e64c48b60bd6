// The page's entry point, and the controls of a sweep.

import "./draft.js";
import "./model.js";
import { stayLive, update } from "./regions.js";
import { ask, attempt, on } from "./requests.js";

on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());

on("submit", "[data-method]", (form, event) => {
  event.preventDefault();
  const { method, url, then } = form.dataset;
  const body = JSON.stringify({ arch: new FormData(form).getAll("arch") });
  attempt(form, async () => {
    await ask(url, { method, body, headers: { "content-type": "application/json" } });
    if (then) location.assign(then);
    else location.reload();
  });
});

on("click", "[data-copy]", async (button) => {
  const text = document.getElementById(button.dataset.copy);
  // There is no clipboard over plain HTTP, but the text is then ready to be copied by hand.
  getSelection().selectAllChildren(text);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = "Copied";
});

function listTrials(query) {
  history.replaceState(null, "", query);
  const { leaderboard } = document.querySelector("[data-leaderboard]").dataset;
  update(leaderboard + query).catch(() => location.reload());
}

on("click", '[data-leaderboard] a[href^="?"]', (link, event) => {
  event.preventDefault();
  listTrials(link.getAttribute("href"));
});

on("input", ".filters", (form) => {
  if (!form.reportValidity()) return;
  const query = new URLSearchParams(location.search);
  query.delete("offset");
  for (const [name, value] of new FormData(form)) query.set(name, value);
  listTrials(`?${query}`);
});

on("dragenter", ".drop", (zone) => zone.classList.add("hovered"));
for (const type of ["dragleave", "drop"]) {
  on(type, ".drop", (zone) => zone.classList.remove("hovered"));
}

stayLive();
