// Conveniences only: every page and form works without this file.

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Browsers offer the clipboard only on HTTPS and loopback.
for (const button of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

// A live region holds still while someone is using it, so that a click lands on the row they meant.
const live = document.querySelector("[data-live]");
const inUse = () =>
  document.hidden ||
  live.contains(document.activeElement) ||
  live.querySelector("details[open]") ||
  (matchMedia("(hover)").matches && live.querySelector("tbody:hover"));

async function refresh() {
  try {
    if (inUse()) return;
    const response = await fetch(live.dataset.live);
    if (response.redirected) return location.assign(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.querySelector("[data-live]");
    document.getElementById("stale").hidden = Boolean(fresh);
    if (fresh && !inUse()) live.replaceChildren(...fresh.childNodes);
  } catch {
    document.getElementById("stale").hidden = false;
  } finally {
    setTimeout(refresh, live.dataset.seconds * 1000);
  }
}
if (live) setTimeout(refresh, live.dataset.seconds * 1000);
