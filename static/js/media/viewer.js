// One image or page at the size of the window: stepping, zooming, and marking a region as evidence.

import { shown } from "../passages.js";
import { openPage } from "./documents.js";
import { box, boxesOn, partOf } from "./regions.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [STRIDE, SMALLEST, ZOOM_STEP, MOST_ZOOM, PAN] = [0.02, 0.01, 1.5, 12, 120];
const HINTS = {
  looking: "← → step through. + and − zoom, and 0 fits.",
  zoomed: "Arrows move the view. N goes to the next, and 0 fits.",
  marking: "Arrows move the region, and with Shift size it. ↵ attaches it, or a criterion’s number. Esc drops it.",
};
const MARKUP = `
  <header>
    <h2 id="viewer-title"></h2><span class="viewer-caption" dir="auto"></span>
    <button type="button" class="quiet small" data-do="before" aria-label="The one before">‹</button>
    <button type="button" class="quiet small" data-do="next" aria-label="The next">›</button>
    <button type="button" class="quiet small" data-do="out" aria-label="Zoom out">−</button>
    <button type="button" class="quiet small" data-do="in" aria-label="Zoom in">+</button>
    <button type="button" class="small" data-do="mark">Mark a region <kbd>E</kbd></button>
    <button type="button" class="small primary" data-do="attach">Attach as evidence <kbd>↵</kbd></button>
    <button type="button" class="quiet small" data-close>Close <kbd>Esc</kbd></button>
  </header>
  <div class="stage" tabindex="0" role="group" aria-label="The image" autofocus>
    <div class="frame"><img alt="" draggable="false" referrerpolicy="no-referrer"></div>
  </div>
  <div class="strip" tabindex="0" role="group" aria-label="All images"></div>
  <p class="viewer-hint" role="status"></p>`;

const within = (value, least, most) => Math.max(least, Math.min(value, most));

export class Viewer {
  constructor() {
    this.dialog = Object.assign(document.createElement("dialog"), { className: "viewer", innerHTML: MARKUP });
    this.dialog.setAttribute("aria-labelledby", "viewer-title");
    document.body.append(this.dialog);
    [this.stage, this.frame, this.image, this.strip] = [".stage", ".frame", "img", ".strip"].map((each) => this.part(each));
    this.actions = {
      before: () => this.show(this.at - 1),
      next: () => this.show(this.at + 1),
      in: () => this.zoomTo(this.zoom * ZOOM_STEP),
      out: () => this.zoomTo(this.zoom / ZOOM_STEP),
      mark: () => this.mayMark && this.mark(this.middleOfView),
      attach: () => this.attach(),
    };
    this.dialog.addEventListener("click", ({ target }) => {
      const { do: action, at } = target.closest("button")?.dataset ?? {};
      if (at) this.show(Number(at));
      else this.actions[action]?.();
      if (at || action) this.stage.focus();
    });
    this.dialog.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || (event.key === "Enter" && event.target.matches("button"))) return;
      event.stopPropagation();
      if ((this.region ? this.whileMarking(event) : this.whileLooking(event)) !== false) event.preventDefault();
    });
    this.dialog.addEventListener("close", () => this.returnToCase());
    this.frame.addEventListener("pointerdown", (event) => this.mayMark && event.pointerType !== "touch" && this.drag(event));
    this.image.addEventListener("load", () => this.zoomTo(this.zoom));
    addEventListener("resize", () => this.dialog.open && this.zoomTo(this.zoom));
  }

  part(selector) {
    return this.dialog.querySelector(selector);
  }

  get picture() {
    return this.pictures[this.at];
  }

  get mayMark() {
    return Boolean(this.picture.dataset.image && this.picture.closest("#workbench:not([data-ended]) .case-part:not(.pane-reference)"));
  }

  get name() {
    return `${this.pdf ? "Page" : "Image"} ${this.at + 1}`;
  }

  open(picture, quote) {
    this.pdf = picture.closest(".document");
    const all = shown(this.pdf ?? picture.closest(".case, .panes, .previews"), ".picture");
    this.pictures = all.filter((each) => each.closest(".document") === this.pdf);
    this.quote = quote;
    this.strip.hidden = Boolean(this.pdf) || this.pictures.length < 2;
    this.strip.replaceChildren(...(this.strip.hidden ? [] : this.pictures.map(thumbnail)));
    this.dialog.showModal();
    this.zoom = 1;
    this.show(this.pictures.indexOf(picture));
  }

  show(at) {
    this.at = within(at, 0, this.pictures.length - 1);
    const step = this.picture.closest("[data-turn]")?.dataset;
    const title = this.picture.closest(".source")?.querySelector(".source-name b")?.textContent;
    this.part("h2").textContent = `${this.name} of ${this.pictures.length}`;
    this.part(".viewer-caption").textContent = title ?? (step ? `Turn ${step.turn} · ${step.text}` : "");
    Object.assign(this.image, { src: this.picture.querySelector("img").src, alt: this.name });
    [...this.strip.children].forEach((each, index) => (each.ariaCurrent = index === this.at ? "true" : null));
    this.strip.children[this.at]?.scrollIntoView({ inline: "center" });
    this.region = null;
    this.zoomTo(this.zoom);
  }

  // 1 fits the window. The middle of the view stays where it is.
  zoomTo(zoom) {
    const { stage, frame } = this;
    const [width, height] = this.picture.dataset.size?.split(",") ?? [this.image.naturalWidth, this.image.naturalHeight];
    const middle = [(stage.scrollLeft + stage.clientWidth / 2) / stage.scrollWidth, (stage.scrollTop + stage.clientHeight / 2) / stage.scrollHeight];
    this.zoom = within(zoom, 1, MOST_ZOOM);
    const scale = Math.min((stage.offsetWidth - 24) / width, (stage.offsetHeight - 24) / height, 4) * this.zoom;
    Object.assign(frame.style, { width: `${width * scale}px`, height: `${height * scale}px` });
    stage.scrollTo(middle[0] * stage.scrollWidth - stage.clientWidth / 2, middle[1] * stage.scrollHeight - stage.clientHeight / 2);
    this.mark(this.region);
  }

  get middleOfView() {
    const [view, whole] = [this.stage, this.frame].map((each) => each.getBoundingClientRect());
    const [width, height] = [0.3 / this.zoom, 0.2 / this.zoom];
    const [x, y] = [(view.x + view.width / 2 - whole.x) / whole.width, (view.y + view.height / 2 - whole.y) / whole.height];
    return [x - width / 2, y - height / 2, width, height];
  }

  mark(region, note = "") {
    if (region) {
      const [width, height] = region.slice(2).map((extent) => within(extent, SMALLEST, 1));
      region = [within(region[0], 0, 1 - width), within(region[1], 0, 1 - height), width, height].map((share) => Number(share.toFixed(4)));
    }
    this.region = region;
    for (const old of this.frame.querySelectorAll(".region")) old.remove();
    this.frame.append(...boxesOn(this.picture, this.quote), ...(region ? [box(region, "region marking")] : []));
    this.frame.classList.toggle("markable", this.mayMark);
    this.part("[data-do=mark]").hidden = Boolean(region) || !this.mayMark;
    this.part("[data-do=attach]").hidden = !region;
    this.part(".viewer-hint").textContent = note || HINTS[region ? "marking" : this.zoom > 1 ? "zoomed" : "looking"];
  }

  drag(start) {
    const whole = this.frame.getBoundingClientRect();
    const point = ({ clientX, clientY }) => [within((clientX - whole.x) / whole.width, 0, 1), within((clientY - whole.y) / whole.height, 0, 1)];
    this.frame.setPointerCapture(start.pointerId);
    this.frame.onpointermove = (event) => {
      const [[x, y], [toX, toY]] = [start, event].map(point);
      this.mark([Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)]);
    };
    this.frame.onlostpointercapture = () => (this.frame.onpointermove = null);
  }

  // The rating page takes it from here, and may leave a `refusal` in the event.
  attach(number) {
    const { image, page } = this.picture.dataset;
    const evidence = { quote: `A region of ${this.name.toLowerCase()}`, source: partOf(this.picture), image, page, region: this.region };
    const detail = { evidence, number };
    document.dispatchEvent(new CustomEvent("region:marked", { detail }));
    this.mark(detail.refusal ? this.region : null, detail.refusal ?? "Attached as evidence.");
  }

  whileMarking(event) {
    const { key, shiftKey } = event;
    if (ARROWS[key]) {
      const by = ARROWS[key].map((sign) => (sign * STRIDE) / this.zoom);
      const change = shiftKey ? [0, 0, ...by] : [...by, 0, 0];
      this.mark(this.region.map((share, at) => share + change[at]));
      this.frame.lastChild.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (key === "Enter" || /^[1-9]$/.test(key)) this.attach(Number(key) || undefined);
    else if (key === "Escape") this.mark(null);
    else return this.whileLooking(event);
  }

  whileLooking({ key, code, shiftKey }) {
    const [across, down] = ARROWS[key] ?? [];
    const letter = /^[a-z]$/i.test(key) ? key.toLowerCase() : /^Key(.)$/.exec(code)?.[1].toLowerCase();
    if (ARROWS[key] && this.zoom > 1) this.stage.scrollBy(across * PAN, down * PAN);
    else if (ARROWS[key]) this.show(this.at + across + down);
    else if (letter === "n") this.show(this.at + (shiftKey ? -1 : 1));
    else if (key === "Home" || key === "End") this.show(key === "Home" ? 0 : Infinity);
    else if (key === "+" || key === "=") this.actions.in();
    else if (key === "-") this.actions.out();
    else if (key === "0") this.zoomTo(1);
    else if (letter === "e") this.actions.mark();
    else if (letter === "g") this.dialog.close();
    else return false;
  }

  // To the turn or page that was last looked at.
  returnToCase() {
    if (this.pdf) return openPage(this.picture.closest(".page"));
    this.picture.closest("[data-turn]")?.click();
    this.picture.scrollIntoView({ block: "nearest" });
  }
}

function thumbnail(picture, at) {
  const button = Object.assign(document.createElement("button"), { type: "button", tabIndex: -1 });
  const { src } = picture.querySelector("img");
  button.dataset.at = at;
  button.append(Object.assign(new Image(), { loading: "lazy", referrerPolicy: "no-referrer", alt: `Image ${at + 1}`, src }));
  return button;
}
