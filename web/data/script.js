// Conveniences only: every page works without this file.
"use strict";

const root = document.documentElement;
const REFRESH_MILLISECONDS = 5000;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

async function copyCommand(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// Replaces only what changed, and never what has the focus or a selection.
function update(main, fresh) {
  const inUse = (part) =>
    part.contains(document.activeElement) ||
    (!getSelection().isCollapsed && getSelection().containsNode(part, true));
  if (main.children.length !== fresh.children.length) {
    if (!inUse(main)) main.replaceWith(fresh);
    return;
  }
  [...fresh.children].forEach((part, i) => {
    const old = main.children[i];
    if (!old.isEqualNode(part) && !inUse(old)) old.replaceWith(part);
  });
}

async function refresh() {
  if (!document.hidden) {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(30000) }).catch(() => null);
    const text = answer?.ok && (await answer.text().catch(() => null));
    document.getElementById("offline").hidden = Boolean(text);
    if (text) {
      const fresh = new DOMParser().parseFromString(text, "text/html");
      for (const name of ["main", "footer"]) update(document.querySelector(name), fresh.querySelector(name));
    }
  }
  setTimeout(refresh, REFRESH_MILLISECONDS);
}

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").hidden = false;
  if (document.querySelector("main.live")) setTimeout(refresh, REFRESH_MILLISECONDS);
  document.getElementById("failure")?.scrollIntoView({ block: "center", inline: "start" });
});

addEventListener("click", ({ target }) => {
  if (target.id === "theme") switchTheme();
  if (target.matches(".copy")) copyCommand(target);
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  const search = document.querySelector("input[type=search]");
  if (search) search.focus();
  else location.href = "/clusters";
});
