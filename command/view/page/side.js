// The panel beside the picture: the spectrum, the recipe's plot, or the picked pixel's histogram.

import { byId, freshContext } from "./dom.js";
import { describeHistogram, drawHistogram } from "./histogram.js";
import { follow, order } from "./server.js";

const canvas = byId("side-picture");
const caption = byId("side-text");
const tabs = [...document.querySelectorAll("[data-tab]")];
let chosen = null;
let facts = {};

const hasPixel = () => facts.pixel_x !== undefined;

function arrange() {
  for (const tab of tabs) {
    const name = tab.dataset.tab;
    tab.ariaSelected = name === chosen;
    tab.hidden = name === "plot" ? !facts.has_plot : name === "history" && facts.plots_pixel;
  }
  byId("pixel").hidden = chosen !== (facts.plots_pixel ? "plot" : "history");
  if (chosen === "history" && !hasPixel()) {
    freshContext(canvas);
    caption.textContent = "Click a pixel for the histogram of its values over time.";
  }
}

function choose(name) {
  if (name === chosen) return;
  chosen = name;
  freshContext(canvas);
  caption.textContent = "";
  arrange();
}

async function show(response, name) {
  if (name === "history") {
    const history = await response.json();
    drawHistogram(canvas, history);
    caption.textContent = describeHistogram(history);
    return;
  }
  const image = await createImageBitmap(await response.blob());
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d").drawImage(image, 0, 0);
  image.close();
  caption.textContent = "";
}

export function pickPixel(pixel) {
  choose(facts.plots_pixel ? "plot" : "history");
  order("pick", pixel);
}

export function showSideFacts(newFacts) {
  const isNewPlot = newFacts.has_plot && !facts.has_plot;
  if (newFacts.pixel_x !== facts.pixel_x || newFacts.pixel_y !== facts.pixel_y) {
    byId("pixel-x").value = newFacts.pixel_x ?? "";
    byId("pixel-y").value = newFacts.pixel_y ?? "";
  }
  facts = newFacts;
  if (facts.shown) {
    byId("pixel-x").max = facts.shown.width - 1;
    byId("pixel-y").max = facts.shown.height - 1;
  }
  choose(isNewPlot ? "plot" : (chosen ?? (hasPixel() ? "history" : "spectrum")));
  arrange();
}

for (const tab of tabs) tab.onclick = () => choose(tab.dataset.tab);
byId("side-size").onclick = () => document.body.classList.toggle("wide");
byId("unpick").onclick = () => pickPixel({});
byId("pixel").onsubmit = (event) => {
  event.preventDefault();
  pickPixel({ x: byId("pixel-x").valueAsNumber, y: byId("pixel-y").valueAsNumber });
};
follow(
  () => (chosen === "history" && !hasPixel() ? null : chosen),
  show,
  (error) => (caption.textContent = error instanceof TypeError ? "" : error.message),
);
