import start from "./app.js";

start().catch((error) => {
  delete document.documentElement.dataset.busy;
  document.body.textContent = `crashyard could not start (${error.message}). Reload the page.`;
});
