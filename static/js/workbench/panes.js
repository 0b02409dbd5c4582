// The case's panes: raw and difference views, search, scrolling and picking evidence.

import { around, findPassage, highlight, highlightQuotes, scrollToRange } from "../passages.js";

// The chosen view carries over to the next case.
let view = "formatted";

export class Panes {
  constructor(bench) {
    this.bench = bench;
    this.finder = bench.querySelector("#find");
    this.popup = bench.querySelector("#attach");
    this.matches = [];
    for (const button of bench.querySelectorAll("[data-view]")) {
      button.addEventListener("click", () => this.show(view === button.dataset.view ? "formatted" : button.dataset.view));
    }
    this.finder?.addEventListener("input", () => this.search());
    this.finder?.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) this.showMatch(this.at + (event.shiftKey ? -1 : 1));
    });
    // Pressing a button would otherwise clear the selection that it is about.
    this.popup.addEventListener("pointerdown", (event) => event.preventDefault());
    this.show(view);
  }

  async show(wanted) {
    view = wanted;
    if (view === "differences" && !(await (this.differences ??= this.loadDifferences()))) {
      this.differences = null;
      view = "formatted";
    }
    for (const body of this.bench.querySelectorAll(".case-body")) {
      const shown = body.querySelector(`[data-shows=${view}]`) ?? body.firstElementChild;
      for (const version of body.children) version.hidden = version !== shown;
      // A document is on the page once, and moves to the view in use.
      const places = shown.querySelectorAll(".document-place");
      body.querySelectorAll(".document").forEach((pdf, at) => places[at] && pdf.parentElement !== places[at] && places[at].append(pdf));
    }
    for (const button of this.bench.querySelectorAll("[data-view]")) button.setAttribute("aria-pressed", button.dataset.view === view);
    highlightQuotes();
    this.search();
    this.bench.dispatchEvent(new Event("viewchange"));
  }

  async loadDifferences() {
    const { url } = this.bench.querySelector("[data-view=differences]").dataset;
    const response = await fetch(url, { headers: { "HX-Request": "true" } }).catch(() => undefined);
    if (!response?.ok) return false;
    const [first, second] = new DOMParser().parseFromString(await response.text(), "text/html").body.children;
    this.bench.querySelector(".pane-answer_a .case-body").append(first);
    this.bench.querySelector(".pane-answer_b .case-body").append(second);
    return true;
  }

  search() {
    if (!this.finder) return;
    this.matches = findPassage(this.finder.closest(".case-part"), this.finder.value);
    highlight("found", this.matches);
    this.showMatch(0);
  }

  showMatch(index) {
    const { length } = this.matches;
    this.at = length ? (index + length) % length : 0;
    highlight("current", this.matches.slice(this.at, this.at + 1));
    if (length) scrollToRange(this.matches[this.at]);
    this.bench.querySelector("#found").value = length ? `${this.at + 1} of ${length}` : this.finder.value && "No match";
  }

  selectMatch() {
    if (!this.matches.length) return;
    getSelection().removeAllRanges();
    getSelection().addRange(this.matches[this.at].cloneRange());
  }

  scroll(direction, sources) {
    const panes = sources ? ":is(.pane-input, .pane-context, .pane-reference)" : "[data-source^=answer]";
    for (const body of this.bench.querySelectorAll(`${panes} .case-body`)) body.scrollBy(0, direction * body.clientHeight * 0.6);
  }

  // Answers differ in length, so their follow-up questions drift apart. After the last one it starts over.
  nextTurn(by) {
    const bodies = [...this.bench.querySelectorAll("[data-source^=answer] .case-body")];
    const turns = bodies.map((body) => body.querySelectorAll("[data-shows]:not([hidden]) > .turn:is(:first-child, .user)"));
    const most = Math.max(...turns.map(({ length }) => length));
    this.turn = ((this.turn ?? 0) + by + most) % most;
    bodies.forEach((body, index) => {
      const turn = turns[index][this.turn];
      body.classList.add("lined-up");
      if (turn) body.scrollTop += turn.getBoundingClientRect().top - body.getBoundingClientRect().top - 12;
    });
  }

  // The selected text, cut off at the edge of the pane in which it starts.
  get selected() {
    const selection = getSelection();
    if (!selection.rangeCount || selection.isCollapsed) return null;
    const range = selection.getRangeAt(0);
    const body = [...this.bench.querySelectorAll(".case-part:not(.pane-reference) .case-body")].find((each) => each.contains(range.startContainer));
    if (!body) return null;
    if (!body.contains(range.endContainer)) range.setEnd(body, body.childNodes.length);
    const quote = selection.toString().trim();
    const part = around(range, "[data-part]")?.dataset.part;
    const page = around(range, ".page")?.querySelector(".picture").dataset.page;
    return quote ? { quote, source: part ?? body.parentElement.dataset.source, page } : null;
  }

  offerEvidence() {
    this.popup.hidden = !this.selected || "ended" in this.bench.dataset;
    if (this.popup.hidden) return;
    const { left, bottom } = getSelection().getRangeAt(0).getBoundingClientRect();
    this.popup.style.left = "0";
    this.popup.style.left = `${Math.max(8, Math.min(left, innerWidth - this.popup.offsetWidth - 8))}px`;
    this.popup.style.top = `${Math.min(bottom + 8, innerHeight - this.popup.offsetHeight - 8)}px`;
  }
}
