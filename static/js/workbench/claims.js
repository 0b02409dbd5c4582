// Stepping through an answer's sentences. Each gets a verdict, or none if it claims nothing.

import { around, findPassage, highlight, scrollToRange, shown, textOf } from "../passages.js";
import { ranker, sentencesIn } from "../sentences.js";

const GROUNDS = ":is(.source, .result, .system, .user, .pane-input) .casetext";
const OFFERED = 5;
const NO_CLAIM = "none";

export class Claims {
  constructor(bench, sentences, onChange) {
    this.bench = bench;
    this.box = bench.querySelector("#claims");
    this.items = sentences.map(([turn, quote]) => ({ turn, quote }));
    this.onChange = onChange;
    this.index = 0;
    bench.addEventListener("viewchange", () => this.show());
    this.box.addEventListener("click", ({ target }) => {
      const { verdict, at, cycle } = (target.closest("button") ?? target).dataset;
      if (verdict) this.give(verdict);
      else if (at) this.goTo(Number(at));
      else if (cycle) this.cycle(Number(cycle));
      else if (target.closest("#claim-passage") && this.passage?.range) scrollToRange(this.passage.range);
    });
    // Pressing a button would otherwise clear the selection that is to be the passage.
    this.box.addEventListener("pointerdown", (event) => event.target.closest("button") && event.preventDefault());
  }

  get focused() {
    return this.box.contains(document.activeElement);
  }

  get anyBad() {
    return this.read().some(({ verdict }) => verdict !== "supported");
  }

  get firstOpen() {
    return this.items.findIndex(({ verdict }) => !verdict);
  }

  read() {
    const given = this.items.filter(({ verdict }) => verdict && verdict !== NO_CLAIM);
    return given.map(({ quote, verdict, source, passage }) => ({ quote, verdict, source, passage }));
  }

  get noClaims() {
    return this.items.filter(({ verdict }) => verdict === NO_CLAIM).map(({ quote }) => quote);
  }

  write(claims = [], noClaims = []) {
    for (const mark of [...noClaims.map((quote) => ({ quote, verdict: NO_CLAIM })), ...claims]) {
      const item = this.items.find(({ quote }) => quote === mark.quote);
      if (item) Object.assign(item, mark);
      else this.items.push({ ...mark });
    }
    const disputed = this.items.findIndex(({ quote }) => quote.includes(this.bench.querySelector(".claim-words")?.textContent ?? "\0"));
    this.index = Math.max(0, disputed, this.firstOpen);
    this.show();
  }

  goTo(index) {
    this.index = Math.max(0, Math.min(index, this.items.length - 1));
    this.box.focus();
    this.show({ scroll: true });
  }

  give(verdict) {
    const item = this.items[this.index];
    const found = ["supported", "contradicted"].includes(verdict) ? (this.selected ?? this.passage) : null;
    if (verdict === "supported" && !found) return this.onChange("Select the passage that supports it: press / to search, or V.");
    Object.assign(item, { verdict, source: found?.source, passage: found?.passage });
    getSelection().removeAllRanges();
    const next = this.items.findIndex((each, at) => at > this.index && !each.verdict);
    if (this.firstOpen >= 0) this.goTo(next < 0 ? this.firstOpen : next);
    else this.show();
    this.onChange("", this.firstOpen < 0);
  }

  cycle(by) {
    this.choice = (this.choice + by + this.offers.length) % this.offers.length || 0;
    this.showPassage({ scroll: true });
  }

  get passage() {
    return this.offers?.[this.choice];
  }

  get selected() {
    const selection = getSelection();
    const range = !selection.isCollapsed && selection.getRangeAt(0);
    return range && around(range, GROUNDS) ? describe(range) : null;
  }

  locate({ turn, quote }) {
    const within = shown(this.bench, `.pane-answer .reply${turn ? `[data-turn="${turn}"]` : ""}`);
    return within.flatMap((step) => findPassage(step, quote)).slice(0, 1);
  }

  // The closest passages: in a source that the sentence cites if possible, and never from later in the conversation.
  offersFor(item, [own]) {
    const texts = shown(this.bench, GROUNDS);
    if (texts[0] !== this.firstText) [this.firstText, this.rank] = [texts[0], ranker(sentencesIn(texts))];
    const cited = shown(this.bench, "button.cite").filter((each) => own?.intersectsNode(each)).map((each) => each.dataset.cite);
    const weight = (range) => {
      const { turn, place } = around(range, ".turn").dataset;
      return turn > item.turn ? 0 : cited.includes(place) ? 2 : around(range, ".user, .system, .pane-input") ? 0.5 : 1;
    };
    const offers = (this.rank?.(item.quote, weight) ?? []).slice(0, OFFERED).map(describe);
    if (!item.passage) return offers;
    const range = texts.flatMap((text) => findPassage(text.parentElement, item.passage))[0];
    return [{ source: item.source, passage: item.passage, range, chosen: true }, ...offers.filter(({ passage }) => passage !== item.passage)];
  }

  show({ scroll = false } = {}) {
    const item = this.items[this.index];
    for (const each of this.items) if (!each.ranges || !shown(each.ranges[0]?.startContainer.parentElement).length) each.ranges = this.locate(each);
    for (const verdict of ["supported", "unsupported", "contradicted"]) highlight(`claim-${verdict}`, this.items.flatMap((each) => (each.verdict === verdict ? each.ranges : [])));
    highlight("claim", item.ranges);
    if (scroll && item.ranges[0]) scrollToRange(item.ranges[0], { onlyIfHidden: true });
    this.box.querySelector("#claim-count").textContent = `${this.index + 1} of ${this.items.length}`;
    this.box.querySelector("#claim-quote").textContent = item.ranges[0] ? textOf(item.ranges[0]) : item.quote;
    for (const button of this.box.querySelectorAll("[data-verdict]")) button.ariaPressed = button.dataset.verdict === item.verdict;
    this.box.querySelector(".claim-track").replaceChildren(...this.items.map((each, at) => this.dot(each, at)));
    [this.offers, this.choice] = [this.offersFor(item, item.ranges), 0];
    this.showPassage({ scroll });
  }

  dot({ verdict }, at) {
    const dot = Object.assign(document.createElement("i"), { className: verdict ?? "" });
    dot.dataset.at = at;
    dot.classList.toggle("current", at === this.index);
    return dot;
  }

  showPassage({ scroll }) {
    const { passage, source, range, chosen } = this.passage ?? {};
    const where = /^turn |^input$/.test(source) ? source : `source ${source}`;
    const heading = chosen ? "Your passage" : `Close match ${this.choice + 1} of ${this.offers.length}`;
    this.box.querySelector("#claim-source").textContent = passage ? `${heading} · ${where}` : "No passage shares its words";
    this.box.querySelector("#claim-passage").textContent = passage ?? "";
    highlight("passage", range ? [range] : []);
    // In the conversation itself, that would scroll the claim away.
    if (scroll && range && !around(range, ".pane-answer")) scrollToRange(range, { alone: true });
  }
}

function describe(range) {
  const { id, turn } = around(range, ".turn").dataset;
  const source = id ?? (around(range, ".pane-input") ? "input" : `turn ${turn}`);
  return { source, passage: range.toString().trim().slice(0, 2000), range };
}
