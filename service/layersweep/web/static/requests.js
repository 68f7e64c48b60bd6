// Talking to the service, and telling the user when that goes wrong.

/** Like `fetch`, but a refusal is an error with the service's own words. */
export async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The service does not answer. Is layersweep serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) throw new Error("You are signed out. Reload the page to sign in.");
  if (response.status === 413) throw new Error("That is more than the service takes at once.");
  const isJson = response.headers.get("content-type")?.includes("json");
  const reason = isJson
    ? (await response.json()).detail
    : (await parse(response)).querySelector("[role=alert]")?.textContent;
  throw new Error(reason ?? `The service failed, with status ${response.status}.`);
}

export async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Sends the chosen file, and empties the input so that the same one can be chosen again. */
export function sendFile(url, input) {
  const body = new FormData();
  body.set("file", input.files[0]);
  input.value = "";
  return ask(url, { method: "POST", body });
}

/** Marks the form busy during the work, and shows a failure inside it. */
export async function attempt(form, work) {
  const failure = form.querySelector("[data-failure]");
  failure.textContent = "";
  form.ariaBusy = true;
  try {
    await work();
  } catch (error) {
    failure.textContent = error.message;
  } finally {
    form.ariaBusy = false;
  }
}

/** Listens on the whole document, as the elements are replaced while a sweep runs. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}
