// Regions of images that somebody gave as evidence. A region is left, top, width and height, as shares of the whole.

import { shown } from "../passages.js";

const regionOf = (quote) => quote.dataset.region.split(",").map(Number);
const isOf = (picture, { dataset }) => picture.dataset.image === dataset.image && picture.dataset.page === (dataset.page ?? "");

export function pictureFor(quote) {
  const pictures = shown(document, ".picture").filter((picture) => isOf(picture, quote));
  return pictures.find((picture) => partOf(picture) === quote.dataset.in) ?? pictures[0];
}

export function partOf(picture) {
  const { part, source } = picture.closest("[data-part], [data-source]")?.dataset ?? {};
  return part ?? source;
}

export function box(region, className = "region") {
  const [left, top, width, height] = region.map((share) => `${share * 100}%`);
  const element = Object.assign(document.createElement("span"), { className });
  Object.assign(element.style, { left, top, width, height });
  return element;
}

export function boxesOn(picture, chosen) {
  const quotes = [...document.querySelectorAll("[data-region]")].filter((quote) => isOf(picture, quote));
  return quotes.map((quote) => box(regionOf(quote), quote === chosen ? "region chosen" : "region"));
}

export function drawRegions() {
  for (const old of document.querySelectorAll(".picture .region")) old.remove();
  const quotes = [...document.querySelectorAll("[data-region]")];
  if (!quotes.length) return;
  for (const picture of document.querySelectorAll(".picture")) picture.append(...boxesOn(picture));
  quotes.forEach(showCutting);
}

// The region itself, under the words that name it.
function showCutting(quote) {
  const image = pictureFor(quote)?.querySelector("img");
  if (!image) return;
  const [left, top, width, height] = regionOf(quote);
  const offset = (start, extent) => `${extent < 1 ? (100 * start) / (1 - extent) : 0}%`;
  const position = `${offset(left, width)} ${offset(top, height)} / ${100 / width}% ${100 / height}%`;
  quote.style.setProperty("--cutting", `url("${image.src.split("?")[0]}") ${position}`);
  quote.style.setProperty("--shape", (width * image.getAttribute("width")) / (height * image.getAttribute("height")));
  Object.assign(quote, { tabIndex: 0, role: "button" });
}
