// Conveniences only: every page and form works without this file.
"use strict";

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard; // browsers offer it only over HTTPS and on loopback
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[role=search] input");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});

// A double click must not rotate a secret twice. The guard lapses, in case the request was stopped.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 3000);
});

// On a phone the menu scrolls sideways.
const current = document.querySelector(".side [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - 48;

// While work is under way, fetch the page again, ever more slowly, and replace the parts that show it.
async function watch(wait) {
  if (!document.querySelector("[data-live=true]")) return;
  await new Promise((resolve) => setTimeout(resolve, wait));
  const response = document.hidden ? null : await fetch(location.href, { headers: { "X-Refresh": "1" } }).catch(() => null);
  if (response?.redirected) return; // signed out
  if (response?.ok) {
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      if (part.contains(document.activeElement)) continue; // in use
      const next = fresh.getElementById(part.id);
      if (!next) return location.reload();
      if (!part.isEqualNode(next)) part.replaceWith(next);
    }
  }
  watch(Math.min(wait * 1.5, 10000));
}
watch(600);
