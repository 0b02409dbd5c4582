// Selecting text with keys, a sentence at a time.

import { around, scrollToRange, shown } from "../passages.js";
import { sentencesIn } from "../sentences.js";

export class Picker {
  constructor(bench) {
    const bodies = [...bench.querySelectorAll(".case-part:not(.pane-reference) .case-body")];
    const isAnswer = (body) => body.parentElement.matches("[data-source^=answer]");
    this.bodies = [...bodies.filter(isAnswer), ...bodies.filter((body) => !isAnswer(body))];
  }

  // It lasts for as long as the selection is the one that it made.
  get active() {
    const selection = getSelection();
    if (!this.range || selection.isCollapsed) return false;
    return selection.getRangeAt(0).compareBoundaryPoints(Range.START_TO_START, this.range) === 0;
  }

  // At the range `near` if there is one, and in the next pane when it is under way already.
  start(by, near) {
    const home = this.bodies.findIndex((body) => !this.active && body.contains(near?.startContainer ?? null));
    const from = this.active ? this.bodies.indexOf(this.body) + by : Math.max(home, 0);
    for (let tried = 0; tried < this.bodies.length; tried++) {
      this.body = this.bodies.at((from + tried * by) % this.bodies.length);
      this.sentences = sentencesIn(shown(this.body, ".casetext").filter((text) => !text.closest(".system details:not([open])")));
      if (!this.sentences.length) continue;
      const { top } = this.body.getBoundingClientRect();
      const step = shown(this.body, ".turn.current").find((each) => each.getBoundingClientRect().bottom > top);
      const isOpen = (range) => !around(range, "details:not([open])");
      const starts = (range) => (step ? step.contains(range.endContainer) : isOpen(range) && range.getBoundingClientRect().top >= top);
      const isNear = (range) => range.compareBoundaryPoints(Range.START_TO_END, near) > 0;
      this.first = this.last = Math.max(0, this.sentences.findIndex(home < 0 ? starts : isNear));
      return this.select();
    }
  }

  move(by, extend) {
    this.last = Math.max(0, Math.min(this.last + by, this.sentences.length - 1));
    if (!extend) this.first = this.last;
    this.select();
  }

  select() {
    const [from, to] = [this.first, this.last].sort((one, other) => one - other).map((at) => this.sentences[at]);
    scrollToRange(this.sentences[this.last], { onlyIfHidden: true });
    this.range = from.cloneRange();
    this.range.setEnd(to.endContainer, to.endOffset);
    getSelection().removeAllRanges();
    getSelection().addRange(this.range.cloneRange());
  }
}
