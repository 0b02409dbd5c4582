// Finds passages in rendered case text and highlights them without touching the DOM.

// Spacing, case and Markdown marks differ between a quote and its rendering, so matching ignores them.
const IGNORED = /[\s*_`#|]/;

function significant(text, visit) {
  for (let offset = 0; offset < text.length; offset++) {
    if (!IGNORED.test(text[offset])) visit(text[offset].toLowerCase()[0], offset);
  }
}

export function findPassage(root, passage) {
  let needle = "";
  significant(passage, (character) => (needle += character));
  if (!needle) return [];
  const ranges = [];
  for (const block of root.querySelectorAll(".casetext")) {
    if (!block.offsetParent) continue;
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

export function scrollToRange(range) {
  const pane = range.startContainer.parentElement.closest(".case-body");
  if (!pane) return;
  pane.scrollTop += range.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  pane.scrollIntoView({ block: "nearest" });
}

function findQuote(quote) {
  const pane = document.querySelector(`[data-source="${CSS.escape(quote.dataset.in ?? "")}"]`);
  return findPassage(pane ?? document, quote.textContent);
}

export function highlightQuotes() {
  highlight("quote", [...document.querySelectorAll("[data-quote]")].flatMap(findQuote));
}

document.addEventListener("click", ({ target }) => {
  const quote = target.closest("[data-quote]");
  if (quote) findQuote(quote).reverse().forEach(scrollToRange);
});
document.addEventListener("htmx:load", highlightQuotes);
highlightQuotes();
