// A PDF: one page is open at a time, with its picture beside its text.

// Each highlight has the server draw the page again, so it waits for the keys to rest.
const REST = 120;
let waiting;

export function turnPage(pdf, by) {
  if (!pdf) return;
  const pages = [...pdf.querySelectorAll(".page")];
  const page = pages[pages.findIndex((each) => each.open) + by];
  if (page) openPage(page);
}

export function openPage(page) {
  for (let fold = page; fold; fold = fold.parentElement.closest("details")) fold.open = true;
  const pane = page.closest(".case-body");
  const above = pane ? page.parentElement.getBoundingClientRect().top - pane.getBoundingClientRect().top - 48 : 0;
  if (above < 0) pane.scrollTop += above;
}

export function syncPager(page) {
  page.parentElement.querySelector("select").value = page.querySelector(".picture").dataset.page;
}

// Highlights a passage of a page's text on its picture too.
export function markPassage(range) {
  const node = range.startContainer;
  const image = node.parentElement.closest(".leaf")?.querySelector("img");
  if (!image) return;
  const place = (offset) => [...node.data.slice(0, offset)].length;
  const url = new URL(image.src);
  url.search = new URLSearchParams({ start: place(range.startOffset), end: place(range.endContainer === node ? range.endOffset : node.length) });
  clearTimeout(waiting);
  if (image.naturalWidth) waiting = setTimeout(() => (image.src = url), REST);
  else image.src = url;
}
