// Ctrl+K opens a box that finds any page, judge or case. The arrow keys choose, and Enter goes there.

const box = document.querySelector("#jump");
const input = box.querySelector("input");
const list = box.querySelector(".places");
let searching;

async function search() {
  const own = (searching = fetch(`${box.dataset.url}?${new URLSearchParams({ q: input.value })}`).then((r) => r.text()));
  const page = new DOMParser().parseFromString(await own, "text/html");
  if (own === searching) list.replaceChildren(...(page.querySelector("#places")?.children ?? []));
}

function open() {
  if (!box.open) box.showModal();
  input.select();
  search();
}

document.querySelector("[data-jump]").addEventListener("click", open);
document.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  open();
});
input.addEventListener("input", search);
box.addEventListener("click", ({ target }) => target === box && box.close());
box.addEventListener("keydown", async (event) => {
  event.stopPropagation(); // The page's own keys rest while the box is open.
  const stops = [input, ...list.querySelectorAll("a")];
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (move) {
    event.preventDefault();
    stops.at((stops.indexOf(document.activeElement) + move) % stops.length).focus();
  } else if (event.key === "Enter" && event.target === input) {
    await search();
    list.querySelector("a")?.click();
  }
});
