// Keeps a page up to date: the service renders it again, and the regions that changed are swapped.

import { drawCharts, releaseCharts } from "./charts.js";
import { ask, parse } from "./requests.js";

const SHORTEST_PAUSE = 1000;
const IDLE_PAUSE = 5000;
const LONGEST_PAUSE = 120_000;
// Resting this many times as long as an update took leaves the cores to the sweep.
const REST = 40;

const regionsOf = (page) => [...page.querySelectorAll("[data-region]")];
const rendered = new Map(regionsOf(document).map((region) => [region.id, region.outerHTML]));

/** Returns whether anything has changed. */
export async function update(url) {
  const address = location.href;
  const page = await parse(await ask(url));
  // A later choice, with an update of its own, has overtaken this one.
  if (location.href !== address) return false;
  const changed = regionsOf(page).filter((region) => region.outerHTML !== rendered.get(region.id));
  await Promise.all(changed.map(swap));
  return changed.length > 0;
}

async function swap(region) {
  rendered.set(region.id, region.outerHTML);
  const old = document.getElementById(region.id);
  const focused = old.contains(document.activeElement) && document.activeElement.id;
  const scrolled = old.querySelector(".scroller")?.scrollLeft;
  releaseCharts(old);
  old.replaceWith(region);
  if (scrolled) region.querySelector(".scroller")?.scrollTo(scrolled, 0);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  await drawCharts(region);
}

/** Updates from wherever `source` says, until it says nowhere. A hidden tab asks for nothing. */
async function follow(source) {
  const connection = document.getElementById("connection");
  for (let pause = SHORTEST_PAUSE; source(); ) {
    await new Promise((wake) => setTimeout(wake, Math.min(pause, LONGEST_PAUSE)));
    if (document.hidden || !source()) continue;
    const started = performance.now();
    try {
      const least = (await update(source())) ? SHORTEST_PAUSE : IDLE_PAUSE;
      pause = Math.max(least, (performance.now() - started) * REST);
      connection.textContent = "";
    } catch (error) {
      connection.textContent = error.message;
    }
  }
}

export function stayLive() {
  const progress = () => document.querySelector("[data-progress]")?.dataset.progress;
  const page = () => document.querySelector("[data-live]") && location.href;
  follow(page);
  // However slowly a large page is renewed, its answer shows as soon as the sweep ends.
  if (progress()) follow(progress).then(() => page() && update(page()));
}
