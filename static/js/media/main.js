// Images and documents in a case. It is loaded only by a page that has one.

import { shown } from "../passages.js";
import { markPassage, syncPager, turnPage } from "./documents.js";
import { drawRegions, pictureFor } from "./regions.js";
import { Viewer } from "./viewer.js";

let viewer;

export function enlarge(picture, quote) {
  if (picture) (viewer ??= new Viewer()).open(picture, quote);
}

// The document that a citation has opened, else the current turn's image, else the first that is not scrolled past.
export function enlargeNearest(root) {
  const pictures = shown(root, ".picture").filter((each) => !each.closest("details:not([open])"));
  const ahead = pictures.filter((each) => each.getBoundingClientRect().bottom > each.closest(".case-body").getBoundingClientRect().top);
  const current = ahead.find((each) => each.closest(".source.current")) ?? ahead.find((each) => each.closest(".turn.current"));
  enlarge(current ?? ahead[0] ?? shown(root, ".picture")[0]);
}

export function leaf(root, by) {
  const documents = shown(root, ".document");
  turnPage(documents.find((each) => each.closest(".current")) ?? documents.find((each) => each.checkVisibility()) ?? documents[0], by);
}

function markMissing(image) {
  const words = "The image could not be loaded. If it matters, skip this case.";
  const picture = image.closest(".picture");
  picture.querySelector(".gap")?.remove();
  image.hidden = !image.naturalWidth;
  if (image.hidden) picture.append(Object.assign(document.createElement("span"), { className: "gap", textContent: words }));
}

document.addEventListener("click", ({ target }) => {
  const [button, quote] = [target.closest("[data-leaf]"), target.closest("[data-region]")];
  if (button) turnPage(button.closest(".document"), Number(button.dataset.leaf));
  else if (quote) enlarge(pictureFor(quote), quote);
  else enlarge(target.closest(".picture"));
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.ctrlKey || event.metaKey || !event.target.matches("[data-region]")) return;
  event.preventDefault();
  event.target.click();
});
document.addEventListener("change", ({ target }) => {
  if (target.matches(".pager select")) target.closest(".document").querySelectorAll(".page")[target.selectedIndex].open = true;
});
document.addEventListener("toggle", ({ target }) => target.matches(".page[open]") && syncPager(target), true);
for (const type of ["error", "load"]) {
  document.addEventListener(type, ({ target }) => target.matches?.(".picture img") && markMissing(target), true);
}
document.addEventListener("passage:shown", ({ detail }) => markPassage(detail));
document.addEventListener("quotes:changed", drawRegions);
drawRegions();
