// The form: which criterion is current, what the scores imply, and the answer as the server takes it.

import { highlightQuotes } from "../passages.js";

// As on the server: margins that cancel exactly must not fail by a rounding error.
const ROUNDING = 1e-9;
const list = new Intl.ListFormat("en");

export class AnswerForm {
  constructor(bench, setup, Claims) {
    this.bench = bench;
    this.setup = setup;
    this.form = bench.querySelector("#answer");
    this.rows = [...bench.querySelectorAll(".criterion")];
    this.evidence = bench.querySelector("#evidence");
    this.reason = bench.querySelector("#reason");
    this.pairwise = Boolean(bench.querySelector(".panes.pair"));
    this.adjudicating = "adjudicating" in bench.dataset;
    // A verdict that the person chose stands; otherwise it follows the scores.
    this.stated = null;
    // Without criteria, or with one question to answer, a case takes a verdict and a note.
    this.question = bench.querySelector("#question");
    this.noting = !this.rows.length || Boolean(this.question);
    // While reading and noting, a failure needs only its note, even where there are criteria.
    this.failsByNote = "failsByNote" in this.form.dataset;
    this.claims = Claims && new Claims(bench, setup.sentences, (problem, finished) => {
      if (problem) return (this.form.querySelector(".problem").textContent = problem);
      this.form.dispatchEvent(new Event("input"));
      if (finished) this.goTo(this.firstUnscored);
    });

    this.form.addEventListener("input", ({ target }) => {
      if (target.name === "verdict") this.stated = target.value;
      this.refresh();
      if (this.takesNote && target.name === "verdict" && target.value !== "pass") this.reason.focus();
    });
    this.question?.addEventListener("input", ({ target }) => this.reply(target.value === "0"));
    this.rows.forEach((row, index) => {
      for (const type of ["focusin", "click"]) row.addEventListener(type, () => this.mark(index));
    });
    this.mark(0);
  }

  get criterion() {
    return this.setup.criteria[this.index];
  }

  get isFailedByNote() {
    const marked = this.scored.length || this.claims?.read().length || this.claims?.noClaims.length;
    return this.failsByNote && this.stated === "fail" && !marked;
  }

  get takesNote() {
    return this.noting || this.isFailedByNote;
  }

  // Yes fails the case. No says nothing of the rest of it, so the verdict is still to give.
  reply(yes) {
    const { title } = this.question.dataset;
    if (yes) this.reason.value ||= title;
    else if (this.reason.value === title) this.reason.value = "";
    this.stated = yes ? "fail" : null;
  }

  mark(index) {
    if (!this.rows.length) return;
    this.index = Math.max(0, Math.min(index, this.rows.length - 1));
    this.rows.forEach((row, at) => row.classList.toggle("current", at === this.index));
    for (const guide of this.bench.querySelectorAll("[data-guide]")) guide.hidden = guide.dataset.guide !== this.criterion.key;
    for (const button of this.bench.querySelectorAll("#attach button")) button.classList.toggle("current", button.value === this.criterion.key);
  }

  goTo(index) {
    this.mark(index);
    const row = this.rows[this.index] ?? this.form.querySelector(".verdict");
    (row.querySelector("[type=radio]:checked") ?? row.querySelector("input")).focus();
  }

  digit(digit) {
    if (!this.rows.length) return;
    if (this.pairwise) {
      if (!this.rows[digit - 1]) return;
      this.goTo(digit - 1);
      this.rows[this.index].querySelector("input").click();
      return;
    }
    const row = this.rows[this.index];
    const button = row.querySelector(`[value="${digit}"]`) ?? (digit === 0 && row.querySelector('[value="10"]'));
    if (!button) return;
    button.click();
    this.advance();
  }

  // A digit moves on to the next criterion, so from an empty one this goes back first.
  clearScore() {
    if (!this.rows.length) return;
    if (this.score(this.criterion) === null) this.mark(this.index - 1);
    this.clearScores([this.rows[this.index]]);
  }

  clearScores(rows = this.rows) {
    for (const field of rows.flatMap((row) => [...row.querySelectorAll("[name^='score:']")])) {
      if (field.type === "radio") field.checked = false;
      else field.value = "";
    }
    this.changed();
    this.goTo(this.index);
  }

  advance() {
    const last = this.index === this.rows.length - 1;
    if (last && this.needsReason && !this.reason.value) this.reason.focus();
    else this.goTo(this.index + 1);
  }

  toggleFailure(side) {
    this.rows[this.index]?.querySelector(`[name=failed_${side}]`)?.click();
  }

  checked(name) {
    return [...this.form.querySelectorAll(`[name=${name}]:checked`)].map((box) => box.value);
  }

  score({ key }) {
    const value = this.form.elements[`score:${key}`]?.value;
    return value ? Number(value) : null;
  }

  get scored() {
    return this.setup.criteria.filter((criterion) => this.score(criterion) !== null);
  }

  get underPassMark() {
    return this.scored.filter((criterion) => this.score(criterion) < criterion.passMark);
  }

  get failedCritical() {
    const named = [...this.checked("failed_a"), ...this.checked("failed_b")];
    if (this.claims?.anyBad) named.push(...this.setup.failedByClaims);
    return this.setup.criteria.filter((each) => each.critical && (named.includes(each.key) || this.underPassMark.includes(each)));
  }

  // Failing the answer that one prefers is allowed, but is more often a slip between A and B.
  get pairFailures() {
    const titles = (side) => this.setup.criteria.filter(({ key }) => this.checked(`failed_${side}`).includes(key)).map(({ title }) => title);
    const sides = ["a", "b"].filter((side) => titles(side).length);
    const doubt = sides.length === 1 && sides[0] === this.stated ? ", yet you chose it as better" : "";
    return sides.map((side) => `${side.toUpperCase()} fails ${list.format(titles(side))}${doubt}.`).join(" ");
  }

  get needsReason() {
    return this.adjudicating || this.isFailedByNote || (this.failedCritical.length > 0 && !this.claims?.anyBad);
  }

  get implied() {
    if (this.failedCritical.length) return "fail";
    if (this.noting || this.scored.length < this.rows.length) return null;
    const margin = this.scored.reduce((sum, each) => sum + (this.score(each) - each.passMark) / each.span, 0);
    return margin < -ROUNDING ? "fail" : "pass";
  }

  refresh() {
    const failed = list.format(this.failedCritical.map(({ title }) => title));
    const verdict = this.pairwise ? this.stated : failed ? "fail" : (this.stated ?? this.implied);
    for (const button of this.form.elements.verdict) {
      button.checked = button.value === verdict;
      button.disabled = button.value === "pass" && Boolean(failed);
    }
    const consequence = this.pairwise ? this.pairFailures : `Critical failure on ${failed}. That fails the case, whatever the other scores.`;
    this.bench.querySelector("#consequence").textContent = this.question ? "" : failed && `${consequence}${this.needsReason ? " Give a reason." : ""}`;
    this.bench.querySelector("#clear-scores")?.toggleAttribute("hidden", !this.scored.length);
    this.bench.querySelector("#reason-need").textContent = this.needsReason ? "required" : "optional";
  }

  attach({ quote, criterion = "", source = "", turn = "", call = "", image = "", page = "", region }) {
    const item = this.bench.querySelector("#passage").content.firstElementChild.cloneNode(true);
    const passage = Object.assign(item.querySelector("blockquote"), { textContent: quote });
    Object.assign(passage.dataset, { in: source, atTurn: turn, atCall: call, page }, region && { image, region });
    item.querySelector(".went-wrong").textContent = turn && `Went wrong at turn ${turn}`;
    item.querySelector(".on-page").textContent = page && !region ? `Page ${page}` : "";
    item.querySelector("select").value = criterion;
    item.querySelector("button").addEventListener("click", () => {
      item.remove();
      this.changed();
      this.goTo(this.index);
    });
    this.evidence.append(item);
    return item;
  }

  // Marking the same place again takes the mark away.
  toggleMark(place) {
    const same = `[data-in="${place.source}"][data-at-turn="${place.turn}"][data-at-call="${place.call ?? ""}"]`;
    const earlier = this.evidence.querySelector(same);
    if (earlier) earlier.parentElement.remove();
    else this.attach(place).scrollIntoView({ block: "nearest" });
    this.changed();
  }

  changed() {
    highlightQuotes();
    this.form.dispatchEvent(new Event("input"));
  }

  read() {
    const evidence = [...this.evidence.children].map((item) => {
      const { textContent, dataset } = item.querySelector("blockquote");
      const place = { turn: Number(dataset.atTurn) || undefined, call: Number(dataset.atCall) || undefined };
      const inFile = { image: dataset.image, page: Number(dataset.page) || undefined, region: dataset.region?.split(",").map(Number) };
      return { quote: textContent, source: dataset.in, criterion: item.querySelector("select").value, ...place, ...inFile };
    });
    const answer = { verdict: this.form.elements.verdict.value || null, reason: this.reason.value, evidence };
    if (this.pairwise) {
      return { ...answer, criteria: this.checked("criteria"), failed_a: this.checked("failed_a"), failed_b: this.checked("failed_b") };
    }
    const scores = Object.fromEntries(this.scored.map((each) => [each.key, this.score(each)]));
    const deciding = answer.verdict === "fail" ? [...new Set([...this.underPassMark, ...this.failedCritical])] : [];
    return { ...answer, scores, claims: this.claims?.read(), no_claims: this.claims?.noClaims, criteria: deciding.map(({ key }) => key) };
  }

  // A draft's verdict is the one that the person chose, if any. Otherwise it follows the scores again.
  readDraft() {
    return { ...this.read(), verdict: this.stated };
  }

  write(answer, isDraft) {
    for (const [key, score] of Object.entries(answer.scores ?? {})) {
      const field = this.form.elements[`score:${key}`];
      if (field) field.value = score;
    }
    for (const box of this.form.querySelectorAll("[type=checkbox]")) box.checked = Boolean(answer[box.name]?.includes(box.value));
    this.reason.value = answer.reason ?? "";
    answer.evidence?.forEach((passage) => this.attach(passage));
    this.claims?.write(answer.claims, answer.no_claims);
    this.stated = isDraft || this.pairwise || answer.verdict !== this.implied ? answer.verdict : null;
    highlightQuotes();
  }

  get firstUnscored() {
    return this.setup.criteria.findIndex((each, at) => this.score(each) === null && (!this.question || !at || each.critical));
  }

  goToOpenClaim() {
    const open = this.claims?.firstOpen >= 0 && !this.adjudicating;
    if (open) this.claims.goTo(this.claims.firstOpen);
    return open;
  }

  // What must be done before submitting, with the focus moved there. An adjudicator need not score.
  missing() {
    const { verdict, criteria, reason } = this.read();
    if (this.isFailedByNote) {
      this.reason.focus();
      return reason.trim() ? null : "Write what went wrong, or score the criteria.";
    }
    if (this.goToOpenClaim()) return "Mark this sentence, or press Z if it claims nothing.";
    if (!this.pairwise && this.firstUnscored >= 0 && (!this.adjudicating || this.scored.length)) {
      this.goTo(this.firstUnscored);
      if (this.question && !this.index) return "Answer the question: Y for yes, X for no.";
      return `Score ${this.criterion.title}${this.adjudicating ? ", or clear the scores" : ""}.`;
    }
    if (!verdict) return this.pairwise ? "Choose the better answer: A, B or T for a tie." : "Choose pass or fail.";
    if (this.pairwise && verdict !== "tie" && this.rows.length && !criteria.length) {
      this.goTo(this.index);
      return "Name the criteria that decided it: press their numbers.";
    }
    if (this.needsReason && !reason.trim()) {
      this.reason.focus();
      return this.adjudicating ? "An adjudication needs a reason." : "A failed critical criterion needs a reason.";
    }
    return null;
  }
}
