// J and K move between misses. Any other key presses the control that names it, in the miss that has the focus.

const misses = [...document.querySelectorAll(".miss")];

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const key = event.key.toLowerCase();
  const current = event.target.closest(".miss");
  const step = { j: 1, k: -1 }[key];
  if (step) {
    const next = misses[current ? misses.indexOf(current) + step : 0];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest" });
  } else if (!event.repeat) current?.querySelector(`[data-key="${CSS.escape(key)}"]`)?.click();
});

// The pressed button is about to be replaced, and the focus would go with it.
document.addEventListener("htmx:beforeSwap", ({ target }) => target.closest(".miss")?.focus({ preventScroll: true }));
