// Sorting by keyboard. A number puts the selected notes in that kind, or the note in focus if none is selected.

const form = document.querySelector("#sorting");
const boxes = [...document.querySelectorAll("#sorting [name=note]")];
const PLACE = `note:${location.href}`;
let current = 0;

function focus(index) {
  current = Math.max(0, Math.min(index, boxes.length - 1));
  boxes[current].focus();
}

function selectSomething() {
  if (!boxes.some((box) => box.checked)) boxes[current].checked = true;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key === "escape" && form.contains(event.target)) focus(current);
    return;
  }
  const onNote = boxes.includes(event.target);
  const button = form.querySelector(`[data-number="${CSS.escape(key)}"]`);
  if (key === "j" || key === "k") focus(onNote ? current + (key === "j" ? 1 : -1) : current);
  else if (key === "x" && onNote) boxes[current].click();
  else if (key === "n" && onNote) {
    selectSomething();
    form.elements.name.focus();
  } else if (button && onNote && !event.repeat) {
    selectSomething();
    button.click();
  } else return;
  event.preventDefault();
}

if (boxes.length) {
  document.addEventListener("keydown", onKey);
  form.addEventListener("focusin", ({ target }) => boxes.includes(target) && (current = boxes.indexOf(target)));
  // Sorted notes leave the list, so the next one takes the place of the first of them.
  form.addEventListener("submit", () => sessionStorage.setItem(PLACE, boxes.findIndex((box) => box.checked)));
  const place = sessionStorage.getItem(PLACE);
  sessionStorage.removeItem(PLACE);
  if (place !== null) focus(Number(place));
}
