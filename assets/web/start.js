import start from "./app.js";

start().catch((error) => {
  document.body.textContent = `crashyard could not start (${error.message}). Reload the page.`;
});
