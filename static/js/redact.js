// Text selected in the case goes into the "Redact by hand" box.
document.addEventListener("selectionchange", () => {
  const selection = document.getSelection();
  const box = document.querySelector("textarea[name=redact]");
  const inCase = selection.anchorNode?.parentElement?.closest("[data-redactable]");
  if (box && inCase && !selection.isCollapsed) box.value = selection.toString().trim();
});
