document.addEventListener("click", async ({ target: button }) => {
  if (!button.matches(".result button")) return;
  const code = button.nextElementSibling;
  let copied = true;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // Pages served over plain HTTP have no clipboard API.
    getSelection().selectAllChildren(code);
    copied = document.execCommand("copy");
  }
  button.textContent = copied ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
});
