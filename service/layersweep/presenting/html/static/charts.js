// Draws every figure on the page from the JSON inside it. The report holds this file as it is.

const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false };
const SAVED = { width: 720, height: 480 };
const PRINTED = { width: 400, height: 320 };
const dark = matchMedia("(prefers-color-scheme: dark)");
const plotlyLoaded = window.Plotly ?? new Promise((go) => addEventListener("DOMContentLoaded", go));
let isPrinting = false;

/** Plotly knows no CSS variables, so an element is asked what each one comes to. */
function resolveColours(value, probe) {
  if (Array.isArray(value)) return value.map((each) => resolveColours(each, probe));
  if (!String(value).startsWith("var(")) return value;
  probe.style.color = value;
  return getComputedStyle(probe).color;
}

function read(figure, scheme, size) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.colorScheme = scheme;
  const { data, layout } = JSON.parse(figure.querySelector("script").text, (key, value) =>
    /color(scale)?$/.test(key) ? resolveColours(value, probe) : value,
  );
  layout.font.family = layout.hoverlabel.font.family = getComputedStyle(probe).fontFamily;
  probe.remove();
  return { data, layout: { ...layout, ...size }, config: CONFIG };
}

function draw(figure) {
  const plot = figure.querySelector(".plot");
  const size = { width: plot.clientWidth, height: plot.clientHeight };
  // Not `react`, which keeps the margins of the last size.
  const drawn = Plotly.newPlot(plot, read(figure, dark.matches ? "dark" : "light", size));
  const { links } = figure.dataset;
  const open = ({ points }) => location.assign(links + points[0].customdata);
  if (links) plot.on("plotly_click", open);
  resizes.observe(plot);
  return drawn;
}

function drawForPaper(figure) {
  const plot = figure.querySelector(".plot");
  Plotly.newPlot(plot, read(figure, "light", PRINTED));
  plot.style.setProperty("--printed-shape", PRINTED.width / PRINTED.height);
  for (const svg of plot.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${PRINTED.width} ${PRINTED.height}`);
  }
}

async function save(figure, format) {
  const scale = format === "png" ? 3 : 1;
  const image = await Plotly.toImage(read(figure, "light", SAVED), { format, scale, ...SAVED });
  const link = document.createElement("a");
  Object.assign(link, { href: image, download: `${figure.id}.${format}` }).click();
}

function figuresIn(element) {
  return [...element.querySelectorAll("figure:has(.plot)")];
}

export async function drawCharts(element = document) {
  await plotlyLoaded;
  await Promise.all(figuresIn(element).map(draw));
}

export function releaseCharts(element) {
  for (const plot of element.querySelectorAll(".js-plotly-plot")) {
    resizes.unobserve(plot);
    Plotly.purge(plot);
  }
}

const resizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const isStale = target.clientWidth && target.clientWidth !== target.layout.width;
    if (isStale && !isPrinting) draw(target.closest("figure"));
  }
});

dark.addEventListener("change", () => isPrinting || drawCharts());
addEventListener("beforeprint", () => {
  isPrinting = true;
  figuresIn(document).forEach(drawForPaper);
});
addEventListener("afterprint", () => {
  isPrinting = false;
  for (const svg of document.querySelectorAll(".main-svg")) svg.removeAttribute("viewBox");
  drawCharts();
});
document.addEventListener("click", ({ target }) => {
  if (target.dataset.save) save(target.closest("figure"), target.dataset.save);
});
drawCharts();
