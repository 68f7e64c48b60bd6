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

/** With no probabilities, every output is a quantity. Labels and identifiers stay as they are. */
function rounded(row, header) {
  const hasClasses = header[1]?.startsWith("p_");
  return row.map((cell, column) => {
    if (!cell || column >= header.indexOf("row") || (hasClasses && !column)) return cell;
    return hasClasses ? Number(cell).toFixed(4) : Number(Number(cell).toPrecision(6));
  });
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function tableRow(tag, texts) {
  const row = document.createElement("tr");
  row.append(...texts.map((text) => element(tag, text)));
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
    const response = await sendFile(url, target);
    const csv = await response.blob();
    const notes = JSON.parse(response.headers.get("layersweep-notes"));
    result.querySelector(".notes").replaceChildren(...notes.map((text) => element("li", text)));
    const [header = [], ...rows] = firstRows(await csv.slice(0, PREVIEW_BYTES).text());
    result.querySelector("thead").replaceChildren(tableRow("th", header));
    const body = rows.map((row) => tableRow("td", rounded(row, header)));
    result.querySelector("tbody").replaceChildren(...body);
    result.querySelector("a").href = URL.createObjectURL(csv);
    result.querySelector("strong").textContent = `The first predictions for ${name}`;
    result.hidden = false;
  });
});
