// Behaviour that every page gets by data attribute. Listeners sit on the document, so they outlive htmx swaps.

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-select-all]")) {
    for (const box of document.getElementsByName(target.dataset.selectAll)) {
      if (!box.disabled) box.checked = target.checked;
    }
  } else if (target.form?.matches("[data-autosubmit]") && !target.matches("[type=text], [type=search], [type=date]")) {
    target.form.requestSubmit();
  }
});

// A form that acts on what the filters select must not act on an older selection than the one that they show.
function unappliedFilter() {
  const fields = document.querySelectorAll("form.filters[method=get] input:not([type=checkbox], [type=hidden])");
  return [...fields].find((field) => field.value !== field.defaultValue);
}

document.addEventListener("submit", (event) => {
  const unapplied = event.target.matches("[data-filtered]") && unappliedFilter();
  if (unapplied) {
    event.preventDefault();
    event.stopPropagation();
    unapplied.setCustomValidity("This filter is not applied yet. Press Apply, and check what it selects.");
    unapplied.reportValidity();
    for (const type of ["blur", "input", "keydown"]) {
      unapplied.addEventListener(type, () => unapplied.setCustomValidity(""), { once: true });
    }
    return;
  }
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);

async function copy(button) {
  const source = document.querySelector(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // Browsers offer the clipboard only over HTTPS and on loopback; elsewhere the text stays selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.value ?? source.textContent.trim());
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
  if (!except?.closest(".rail, [data-drawer]")) document.querySelector("[data-drawer]")?.setAttribute("aria-expanded", false);
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  const button = target.closest("button");
  if (!button) return;
  if ("drawer" in button.dataset) button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") !== "true");
  if ("copy" in button.dataset) copy(button);
  if ("print" in button.dataset) print();
  if ("dialog" in button.dataset) document.querySelector(button.dataset.dialog).showModal();
  if ("close" in button.dataset) button.closest("dialog").close();
});

document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));

// A box that scrolls must be reachable by keyboard; one that doesn't should cost no Tab stop.
function focusScrollers() {
  for (const box of document.querySelectorAll(".table-wrap, .heat-wrap, .md-table, .case-body")) {
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
}
for (const type of ["htmx:load", "workbench:load"]) document.addEventListener(type, focusScrollers);
document.addEventListener("toggle", focusScrollers, true);
addEventListener("resize", focusScrollers);
focusScrollers();

function loadMedia() {
  if (document.querySelector(".picture")) import("./media/main.js");
}
for (const type of ["htmx:load", "workbench:load"]) document.addEventListener(type, loadMedia);
loadMedia();

// htmx leaves the page as it was when a request fails, which would look like nothing happened.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  document.querySelector("#request-failed")?.toggleAttribute("hidden", Boolean(detail.successful));
});

// A control with `data-page-key` is pressed by that key, unless the person is typing.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return;
  document.querySelector(`[data-page-key="${CSS.escape(event.key.toLowerCase())}"]`)?.click();
});
