// Moving through a conversation: the current turn or call, the outline, and citations.

import { openCitation, shown } from "../passages.js";

export class Steps {
  constructor(bench) {
    this.bench = bench;
    this.links = [...bench.querySelectorAll(".outline button")];
    this.links.forEach((link, index) => link.addEventListener("click", () => this.goTo(this.all[index])));
    bench.addEventListener("click", ({ target }) => {
      const step = target.closest("[data-source^=answer] [data-turn]");
      if (step && !target.matches("button.cite")) this.mark(step);
    });
  }

  get all() {
    return shown(this.bench, "[data-source^=answer] [data-turn]");
  }

  // After scrolling by other means, the keys go on from what is in view.
  get inView() {
    return this.all.includes(this.current) && isInView(this.current) ? this.current : null;
  }

  mark(step) {
    this.current?.classList.remove("current");
    this.bench.querySelector(".source.current")?.classList.remove("current");
    this.current = step;
    step.classList.add("current");
    const link = this.links[this.all.indexOf(step)];
    for (const each of this.links) each.ariaCurrent = each === link ? "step" : null;
    link?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  goTo(step) {
    if (!step) return;
    this.mark(step);
    const body = step.closest(".case-body");
    const [own, pane] = [step, body].map((each) => each.getBoundingClientRect());
    if (own.top < pane.top || own.bottom > pane.bottom - 40) body.scrollTop += own.top - pane.top - 56;
  }

  move(by) {
    const { all, inView } = this;
    this.goTo(inView ? all[all.indexOf(inView) + by] : all.find(isInView));
  }

  // The current step's folded parts, or all of them.
  unfold(everything) {
    const within = everything ? this.bench.querySelector(".panes") : (this.inView ?? this.all.find((step) => isInView(step) && step.querySelector("details")));
    const folds = within ? shown(within, "details:not(.page)") : [];
    const open = folds.some((fold) => !fold.open);
    for (const fold of folds) fold.open = open;
    if (!everything && within) this.goTo(within);
  }

  cite(by) {
    const citations = shown(this.bench, "button.cite");
    const at = citations.findIndex((each) => each.matches(".current") && isInView(each));
    const ahead = citations.find((each) => each.getBoundingClientRect().top > each.closest(".case-body").getBoundingClientRect().top);
    const next = at < 0 ? (ahead ?? citations[0]) : citations.at((at + by) % citations.length);
    next?.scrollIntoView({ block: "nearest" });
    if (next) openCitation(next);
  }

  // The step that holds the selection, or else the current one, as evidence.
  get place() {
    const selection = getSelection();
    const selected = !selection.isCollapsed && selection.anchorNode.parentElement.closest("[data-source^=answer] [data-turn]");
    const step = selected || this.inView;
    if (!step) return null;
    const { text, turn, call } = step.dataset;
    return { quote: text, source: step.closest("[data-source]").dataset.source, turn: Number(turn), call: Number(call) || undefined };
  }
}

function isInView(element) {
  const [own, pane] = [element, element.closest(".case-body")].map((each) => each.getBoundingClientRect());
  return own.bottom > pane.top + 8 && own.top < pane.bottom - 8;
}
