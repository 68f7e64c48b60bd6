// Downloading a model, and predicting new rows with it.

import { ask, attempt, on, sendFile } from "./requests.js";

const PREVIEW_ROWS = 8;
const PREVIEW_BYTES = 2 ** 18;
const CELL = /(?:"((?:[^"]|"")*)"|([^,\n"]*))([,\n])/gy;

/** The first rows of a CSV that the service wrote, its header included. */
function firstRows(text) {
  const rows = [[]];
  for (const [, quoted, bare, ending] of text.matchAll(CELL)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (ending === "\n" && rows.push([]) > PREVIEW_ROWS + 1) break;
  }
  return rows.slice(0, -1);
}

/** With no probabilities, every column is a quantity. A label is shown as it is. */
function rounded(row, header) {
  if (!header[1]?.startsWith("p_")) return row.map((cell) => Number(Number(cell).toPrecision(6)));
  return row.map((cell, column) => (column ? Number(cell).toFixed(4) : cell));
}

function tableRow(tag, texts) {
  const row = document.createElement("tr");
  for (const text of texts) row.appendChild(document.createElement(tag)).textContent = text;
  return row;
}

// Fetched rather than linked to, so that a refusal is a message and training shows as busy.
on("submit", "[data-model]", (form, event) => {
  event.preventDefault();
  const query = new URLSearchParams({ pick: form.pick.value, format: event.submitter.value });
  attempt(form, async () => {
    const response = await ask(`${form.dataset.model}/model?${query}`);
    const [, download] = response.headers.get("content-disposition").match(/"(.*)"/);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
  });
});

on("change", "[data-model]", (form, { target }) => {
  const result = form.querySelector(".predictions");
  // Those of another file or another model must not linger.
  result.hidden = true;
  if (target.type !== "file") return;
  const { name } = target.files[0];
  attempt(form, async () => {
    const url = `${form.dataset.model}/predictions.csv?pick=${form.pick.value}`;
    const csv = await (await sendFile(url, target)).blob();
    const [header = [], ...rows] = firstRows(await csv.slice(0, PREVIEW_BYTES).text());
    result.querySelector("thead").replaceChildren(tableRow("th", header));
    const body = rows.map((row) => tableRow("td", rounded(row, header)));
    result.querySelector("tbody").replaceChildren(...body);
    result.querySelector("a").href = URL.createObjectURL(csv);
    result.querySelector("strong").textContent = `The first predictions for ${name}`;
    result.hidden = false;
  });
});
