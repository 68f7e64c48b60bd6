// From a dropped table to a started sweep. Every choice goes into the address, so none is lost.

import { update } from "./regions.js";
import { ask, attempt, on, sendFile } from "./requests.js";

async function upload(input) {
  const response = await sendFile("/api/uploads", input);
  return (await response.json()).id;
}

function answersOf(form) {
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
}

on("change", "[data-upload]", (form, { target }) => {
  attempt(form, async () => location.assign(`/new?upload=${await upload(target)}`));
});

on("change", "[data-draft]", (form, { target }) => {
  attempt(form, async () => {
    const test = target.type === "file" && (await upload(target));
    const answers = answersOf(form);
    if (test) answers.set("test", test);
    history.replaceState(null, "", `?${answers}`);
    if (target.name !== "name") await update(location.href);
  });
});

// The button is not for submitting, or Enter in any field would start a sweep unseen.
on("click", "[data-start]", (button) => {
  const { form } = button;
  if (!form.elements.target.reportValidity()) return;
  button.disabled = true;
  attempt(form, async () => {
    const response = await ask(`/new?${answersOf(form)}`, { method: "POST" });
    location.assign(`/sweeps/${(await response.json()).id}`);
  }).then(() => (button.disabled = false));
});
