// Wires the workbench together, again for each case that is swapped in.

import { AnswerForm } from "./answer.js";
import { Panes } from "./panes.js";
import { Picker } from "./picking.js";
import { Saver } from "./saving.js";
import { Steps } from "./steps.js";

const SUBMIT_TIME_OUT = 20_000;
const FIRST_CHECK = 20_000;

let bench, answer, panes, steps, picker, saver, submitting, selecting;
let rated = 0;

async function start() {
  const found = document.querySelector("#workbench");
  const { Claims } = found?.querySelector("#claims") ? await import("./claims.js") : {};
  if (found === bench) return;
  bench = found;
  if (!bench) return;
  const setup = JSON.parse(bench.dataset.setup);
  CSS.highlights?.clear();
  panes = new Panes(bench);
  answer = new AnswerForm(bench, setup, Claims);
  steps = new Steps(bench);
  picker = new Picker(bench);
  saver = "ended" in bench.dataset ? null : new Saver(bench, (status, text) => explain(answer.form, status, text));
  submitting = false;
  if (rated) bench.querySelector("#tally").textContent = `${rated} rated`;

  const unsent = JSON.parse(saver?.unsent ?? "null");
  answer.write(unsent ?? setup.answer ?? { verdict: null }, Boolean(unsent) || setup.isDraft);
  answer.refresh();
  if (unsent) saver.keep(unsent);
  answer.goTo(answer.firstUnscored);
  if (saver) answer.goToOpenClaim();

  answer.form.addEventListener("input", () => {
    report(answer.form, "");
    saver.keep(answer.readDraft());
  });
  bench.querySelector("#pause")?.addEventListener("formdata", ({ formData }) => saver.unsent && formData.set("answer", saver.unsent));
  panes.popup.addEventListener("click", ({ target }) => target.closest("button") && attachSelection(target.closest("button").value));
  bench.querySelector("[data-dialog='#aside']")?.addEventListener("click", () => {
    bench.querySelector("#aside-reason").value ||= answer.reason.value;
  });
  bench.querySelector("#next-turn")?.addEventListener("click", () => nextTurn(1));
  bench.querySelector("#enlarge")?.addEventListener("click", () => withMedia(({ enlargeNearest }) => enlargeNearest(bench)));
  bench.querySelector("#mark-turn")?.addEventListener("click", markTurn);
  bench.querySelector("#clear-scores")?.addEventListener("click", () => answer.clearScores());
  for (const form of bench.querySelectorAll("[data-in-place]")) form.addEventListener("submit", submit);
}

function report(form, message, link) {
  const problem = form.querySelector(".problem");
  problem.textContent = message;
  if (link) problem.append(" ", Object.assign(document.createElement("a"), link));
}

function explain(form, status, text) {
  const again = (textContent) => ({ textContent, href: location.pathname });
  const next = { textContent: "Go on", href: bench.dataset.draftUrl.replace(/\d+\/draft\/.*/, answer.adjudicating ? "?next" : "") };
  // A refusal is one plain sentence; a page of HTML comes from the CSRF check or a proxy.
  const sentence = text.trimStart().startsWith("<") ? "" : text;
  if (status === 401 || (status === 403 && !sentence)) report(form, "Your session has ended. Your work is kept in this tab.", again("Sign in again"));
  else if (status === 409) report(form, sentence, next);
  else if (status === 412) report(form, sentence, { textContent: "Amend it with this answer", href: answer.form.action });
  else if (status >= 400 && status < 500 && sentence) report(form, sentence);
  else report(form, "It didn’t reach the server. Your work is kept: send it again.");
}

async function submit(event) {
  event.preventDefault();
  if (submitting) return;
  const form = event.target;
  if (form === answer.form) {
    const missing = saver ? answer.missing() : "This rating is final.";
    report(form, missing ?? "");
    if (missing) return;
  }
  const fields = form === answer.form ? { answer: JSON.stringify(answer.read()) } : Object.fromEntries(new FormData(form));
  submitting = true;
  saver.hold();
  const response = await saver.post({ ...fields, seen: bench.dataset.seen }, form.action, SUBMIT_TIME_OUT);
  const text = await response?.text().catch(() => undefined);
  const status = text === undefined || response.redirected ? 0 : response.status;
  if (status === 200) {
    saver.finish();
    if (form === answer.form && "leased" in bench.dataset) rated++;
    return showNext(response.headers, text);
  }
  submitting = false;
  saver.resume();
  if (status !== 204) return explain(form, status, text ?? "");
  form.reset();
  form.closest("dialog").close();
  saver.status.textContent = "Flag sent";
}

async function showNext(headers, html) {
  if (headers.has("HX-Redirect")) return location.assign(headers.get("HX-Redirect"));
  bench.outerHTML = html;
  if (headers.has("HX-Replace-Url")) history.replaceState(null, "", headers.get("HX-Replace-Url"));
  // With no case left, the queue's own page takes over the checking.
  const outlook = document.querySelector("#outlook");
  if (outlook) setTimeout(() => location.replace(outlook.getAttribute("hx-get")), FIRST_CHECK);
  await start();
  document.dispatchEvent(new Event("workbench:load"));
}

function chooseCriterion() {
  panes.offerEvidence();
  if (panes.popup.hidden) report(answer.form, "Select text in the case first: press V, or use the mouse.");
  else if (answer.noting) attachSelection(answer.criterion?.key);
  else panes.popup.querySelector(".current").focus();
}

function attachSelection(criterion) {
  const passage = panes.selected;
  const { maxQuote, maxQuotes } = answer.setup;
  if (!passage) return;
  if (passage.quote.length > maxQuote) return report(answer.form, `Select at most ${maxQuote} characters.`);
  if (answer.evidence.children.length >= maxQuotes) return report(answer.form, `A rating holds at most ${maxQuotes} passages.`);
  answer.attach({ ...passage, criterion });
  getSelection().removeAllRanges();
  answer.changed();
  answer.goTo(answer.index);
}

// The form does not wait for it to load.
const withMedia = (act) => import("../media/main.js").then(act);

function attachRegion({ detail }) {
  const { criteria, maxQuotes } = answer.setup;
  const criterion = detail.number ? criteria[detail.number - 1] : answer.criterion;
  if (detail.number && !criterion) return (detail.refusal = "No criterion has that number.");
  if (answer.evidence.children.length >= maxQuotes) return (detail.refusal = `A rating holds at most ${maxQuotes} pieces of evidence.`);
  const item = answer.attach({ ...detail.evidence, criterion: criterion?.key });
  answer.changed();
  item.scrollIntoView({ block: "nearest" });
}

function nextTurn(by) {
  if (answer.pairwise) panes.nextTurn(by);
  else steps.move(by);
}

function markTurn() {
  const { place } = steps;
  if (!place) return report(answer.form, answer.pairwise ? "Press V and move to the turn first." : "Go to the turn first: press N, or click it.");
  getSelection().removeAllRanges();
  answer.toggleMark(place);
}

// On a layout without Latin letters or unshifted digits, the key's position stands in for its character.
function keyOf({ key, code }) {
  if (/^[a-z0-9?/]$/i.test(key) || key.length > 1) return key.length > 1 ? key : key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase() ?? key;
}

// Each returns false to leave the key to the browser.
function whileTyping(key, { target, shiftKey, repeat }) {
  const scoring = target.type === "number";
  if (key === "Enter" && answer.takesNote && target === answer.reason && !shiftKey) repeat || answer.form.requestSubmit();
  else if (key === "Escape" || (key === "ArrowUp" && target === answer.reason && !target.value)) {
    answer.goTo(answer.index);
    if (target === panes.finder) panes.selectMatch();
  } else if (scoring && (key === "ArrowDown" || key === "Enter")) answer.advance();
  else if (scoring && key === "ArrowUp") answer.goTo(answer.index - 1);
  else return false;
}

function whileAttaching(key) {
  if (/^\d$/.test(key)) panes.popup.querySelectorAll("button")[key - 1]?.click();
  else if (key === "Escape") {
    getSelection().removeAllRanges();
    answer.goTo(answer.index);
  } else return false;
}

function whileReading(key, { shiftKey }) {
  const control = bench.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (key === "j" || key === "k") panes.scroll(key === "j" ? 1 : -1, shiftKey);
  else if (key === "n") nextTurn(shiftKey ? -1 : 1);
  else if (key === "o") steps.unfold(shiftKey);
  else if (key === "c") steps.cite(shiftKey ? -1 : 1);
  else if (key === "[" || key === "]") withMedia(({ leaf }) => leaf(bench, key === "]" ? 1 : -1));
  else if (key === "/") panes.finder?.select();
  else if (control) control.click();
  else return false;
}

const ARROWS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

function whilePicking(key, event) {
  if (ARROWS[key]) picker.move(ARROWS[key], event.shiftKey);
  else if (key === "Escape") getSelection().removeAllRanges();
  else return whileRating(key, event);
}

function whileOnClaims(key, event) {
  const { claims } = answer;
  if (key === "ArrowLeft" || key === "ArrowRight") claims.cycle(ARROWS[key]);
  else if (key === "ArrowDown" && claims.index === claims.items.length - 1) answer.goTo(0);
  else if (ARROWS[key]) claims.goTo(claims.index + ARROWS[key]);
  else return whileRating(key, event);
}

function handlerFor(target) {
  if (target.closest("#attach")) return whileAttaching;
  if (!saver) return whileReading;
  return picker.active ? whilePicking : answer.claims?.focused ? whileOnClaims : whileRating;
}

function whileRating(key, event) {
  const inPane = event.target.matches(".case-body, .guide, .ratings, .outline");
  if (/^\d$/.test(key)) answer.digit(Number(key));
  else if (key === "ArrowDown" && !inPane) answer.goTo(answer.index + 1);
  else if (key === "ArrowUp" && !inPane) answer.goTo(answer.index - 1);
  else if (key === "Escape") answer.goTo(answer.index);
  else if (event.shiftKey && answer.pairwise && (key === "a" || key === "b")) answer.toggleFailure(key);
  else if ((key === "Backspace" || key === "Delete") && !answer.pairwise && !answer.claims?.focused) answer.clearScore();
  else if (key === "r") answer.reason.focus();
  else if (key === "e") chooseCriterion();
  else if (key === "v") picker.start(event.shiftKey ? -1 : 1, answer.claims?.focused ? answer.claims.passage?.range : null);
  else if (key === "l") answer.claims?.goTo(answer.claims.index);
  else if (key === "Enter" && answer.takesNote && !event.target.matches("a, button, summary")) event.repeat || answer.form.requestSubmit();
  // Enter on a score would submit the form, and a slip of the finger must not.
  else if (!(key === "Enter" && event.target.matches("input"))) return whileReading(key, event);
}

document.addEventListener("keydown", (event) => {
  if (!bench || event.isComposing || event.altKey || !event.key) return;
  const { target } = event;
  const dialog = document.querySelector("dialog[open]");
  const key = keyOf(event);
  if (event.ctrlKey || event.metaKey) {
    if (key !== "Enter") return;
    event.preventDefault();
    if (!event.repeat && !submitting) (dialog ? dialog.querySelector("form") : answer.form)?.requestSubmit();
    return;
  }
  if (dialog || target.closest(".rail")) return;
  // Until the next case shows, a key could only change the one that was just sent.
  if (submitting || (event.repeat && /^[\dyixzm]$/.test(key) && !target.matches("textarea, [type=search]"))) return event.preventDefault();
  const typing = target.matches("textarea, select, [type=search]") || (target.type === "number" && !/^[a-z?/]$/.test(key));
  const handler = typing ? whileTyping : handlerFor(target);
  if (handler(key, event) !== false) event.preventDefault();
});

// The offer waits for the end of a drag, or it would get under the pointer.
document.addEventListener("pointerdown", ({ target }) => (selecting = !target.closest("#attach")));
for (const type of ["pointerup", "pointercancel"]) {
  document.addEventListener(type, () => {
    selecting = false;
    if (bench) panes.offerEvidence();
  });
}
document.addEventListener("region:marked", attachRegion);
document.addEventListener("selectionchange", () => bench && !selecting && panes.offerEvidence());

start();
