// Steps through the case list by keyboard, and shows the current case beside it.

const panel = document.querySelector("#panel");
const rows = [...document.querySelectorAll("tr[data-case]")];
const current = () => rows.find((row) => row.classList.contains("current"));

function show(row) {
  current()?.classList.remove("current");
  row.classList.add("current");
  const link = row.querySelector("a");
  link.focus();
  panel.hidden = false;
  // Of one source's requests htmx sends one at a time and keeps the last, so no slow answer replaces a later one.
  htmx.ajax("GET", `${link.pathname}panel/`, { source: panel, target: panel, swap: "innerHTML scroll:top" });
}

function close() {
  current()?.classList.remove("current");
  panel.hidden = true;
}

function step(by) {
  const row = rows[current() ? rows.indexOf(current()) + by : 0];
  if (row) return show(row);
  const page = document.querySelector(".explorer").dataset[by > 0 ? "next" : "previous"];
  if (page) location.assign(`${page}#${by > 0 ? "first" : "last"}`);
}

const KEYS = { j: () => step(1), k: () => step(-1), x: () => current()?.querySelector("input").click(), escape: close };

if (panel) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input:not([type=checkbox]), textarea, select")) return;
    KEYS[event.key.toLowerCase()]?.();
  });
  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-close-panel]")) return close();
    const row = target.closest("tr[data-case]");
    if (row && !target.closest("a, input")) show(row);
  });
  const arrivedAt = { "#first": rows[0], "#last": rows.at(-1) }[location.hash];
  if (arrivedAt) addEventListener("load", () => show(arrivedAt));
}
