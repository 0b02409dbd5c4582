// A step with nothing left to ask goes on by itself.
document.querySelector("form[data-goes-on]")?.requestSubmit();
