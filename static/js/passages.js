// Finds passages in rendered case text and highlights them without touching the DOM.

import { ranker, sentencesIn } from "./sentences.js";

// Spacing, case, and the marks of Markdown and JSON differ between a quote and its rendering, so matching ignores them.
const IGNORED = /[\s\xad*_`#|"{}[\]:,^【】]/;

function significant(text, visit) {
  for (let offset = 0; offset < text.length; offset++) {
    if (!IGNORED.test(text[offset])) visit(text[offset].toLowerCase()[0], offset);
  }
}

// Of the formatted, raw and difference views, the one in use. Folded text counts. Without a selector, `root` itself.
export function shown(root, selector) {
  return [...(selector ? root.querySelectorAll(selector) : [root])].filter((each) => each && !each.closest("[data-shows][hidden]"));
}

export const around = (range, selector) => range.startContainer.parentElement.closest(selector);

// As a reader sees it, with citations in brackets.
export function textOf(range) {
  const copy = range.cloneContents();
  for (const each of copy.querySelectorAll("span[hidden]")) each.remove();
  for (const each of copy.querySelectorAll(".cite")) each.replaceWith(`[${each.textContent}]`);
  return copy.textContent.trim();
}

export function findPassage(root, passage) {
  let needle = "";
  significant(passage, (character) => (needle += character));
  if (!needle) return [];
  const ranges = [];
  for (const block of shown(root, ".casetext")) {
    let text = "";
    const places = [];
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      significant(node.data, (character, offset) => {
        text += character;
        places.push([node, offset]);
      });
    }
    for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + needle.length)) {
      const range = new Range();
      const [lastNode, lastOffset] = places[at + needle.length - 1];
      range.setStart(...places[at]);
      range.setEnd(lastNode, lastOffset + 1);
      ranges.push(range);
    }
  }
  return ranges;
}

export function highlight(name, ranges) {
  CSS.highlights?.set(name, new Highlight(...ranges));
}

// `alone` folds the other sources, so that their titles stay in sight.
export function scrollToRange(range, { onlyIfHidden = false, alone = false } = {}) {
  const start = range.startContainer.parentElement;
  const pane = start.closest(".case-body");
  if (!pane) return;
  if (alone) for (const source of shown(pane, "details.source[open]")) source.open = source.contains(start);
  for (let fold = start.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  document.dispatchEvent(new CustomEvent("passage:shown", { detail: range }));
  const [own, frame] = [range.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (onlyIfHidden && own.top > frame.top && own.bottom < frame.bottom - 48) return;
  pane.scrollTop += own.top - frame.top - pane.clientHeight / 3;
  pane.scrollIntoView({ block: "nearest" });
}

// Opens the source at the passage that is closest to the citing sentence.
export function openCitation(citation) {
  const whole = citation.closest(".case, .panes");
  const [source] = shown(whole, `[data-place="${citation.dataset.cite}"]`);
  if (!source) return;
  for (const each of whole.querySelectorAll(".cite.current, .source.current")) each.classList.remove("current");
  for (const each of [citation, source]) each.classList.add("current");
  const citing = sentencesIn([citation.closest(".casetext")]).findLast((range) => range.comparePoint(citation, 0) >= 0);
  const page = source.querySelectorAll(".page")[citation.dataset.page - 1];
  const passages = sentencesIn(shown(page ?? source, ".casetext"));
  const closest = ranker(passages)(citing ? textOf(citing) : "").slice(0, 1);
  highlight("passage", closest);
  source.open = true;
  if (page) page.open = true;
  if (closest[0] ?? passages[0]) scrollToRange(closest[0] ?? passages[0], { alone: true });
}

function paneOf(quote) {
  return document.querySelector(`[data-source="${CSS.escape(quote.dataset.in ?? "")}"]`) ?? document;
}

function markedStep(quote) {
  const { atTurn, atCall } = quote.dataset;
  const steps = atTurn ? shown(paneOf(quote), `[data-turn="${Number(atTurn)}"]`) : [];
  return steps.find(({ dataset }) => dataset.call === atCall) ?? steps[0];
}

function findQuote(quote) {
  if (markedStep(quote) || quote.dataset.region) return [];
  const pages = quote.dataset.page ? shown(paneOf(quote), `.page:nth-of-type(${Number(quote.dataset.page)})`) : [];
  const onPage = pages.flatMap((page) => findPassage(page, quote.textContent));
  return onPage.length ? onPage : findPassage(paneOf(quote), quote.textContent);
}

export function highlightQuotes() {
  const quotes = [...document.querySelectorAll("[data-quote]")];
  highlight("quote", quotes.filter((quote) => !quote.closest("details:not([open])")).flatMap(findQuote));
  const marked = quotes.map(markedStep);
  const links = document.querySelectorAll(".outline button");
  shown(document, "[data-source^=answer] [data-turn]").forEach((step, at) => {
    for (const each of [step, links[at]]) each?.classList.toggle("wrong", marked.includes(step));
  });
  document.dispatchEvent(new Event("quotes:changed"));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("button.cite")) openCitation(target);
  const quote = target.closest("[data-quote]");
  if (!quote) return;
  markedStep(quote)?.scrollIntoView({ block: "center" });
  for (const range of findQuote(quote).reverse()) scrollToRange(range);
});
document.addEventListener("htmx:load", highlightQuotes);
highlightQuotes();
