// Tells the browser that a page is loading until its data is drawn, as a server-rendered page would.
// The tab's spinner and the restoring of the scroll position depend on that, and so do WebDriver
// scripts, which look for an element as soon as the browser says that the page is there.
{
  const PATIENCE_MS = 8000;

  const drawn = async () => {
    const deadline = performance.now() + PATIENCE_MS;
    do await new Promise((resume) => setTimeout(resume, 10));
    while (document.documentElement.hasAttribute("data-busy") && performance.now() < deadline);
  };

  // A frame whose document is open holds back the window's load event.
  const frame = document.head.appendChild(document.createElement("iframe"));
  frame.contentDocument.open();
  drawn().then(() => {
    frame.contentDocument.close();
    frame.remove();
  });

  window.navigation?.addEventListener("navigate", (event) => {
    if (!event.canIntercept || !event.destination.sameDocument || event.hashChange) return;
    const scroll = event.navigationType === "traverse" ? "after-transition" : "manual";
    event.intercept({ handler: drawn, focusReset: "manual", scroll });
  });

  // Sending a form is a navigation too, though the address changes only with the answer.
  addEventListener("submit", () => history.replaceState(null, ""));
}
