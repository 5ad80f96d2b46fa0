// Conveniences only: every page works without this file.
"use strict";

const root = document.documentElement;
const REFRESH_MILLISECONDS = 5000;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

// Where the clipboard is refused, the text stays selected, for the reader to copy.
async function copyCommand(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    return;
  }
  getSelection().removeAllRanges();
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// Changes OLD in place to match FRESH, so the focus, scrolling and what has been typed all stay.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType !== Node.ELEMENT_NODE) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const olds = [...old.childNodes];
  const freshes = [...fresh.childNodes];
  freshes.forEach((node, i) => (olds[i] ? update(olds[i], node) : old.append(node)));
  for (const node of olds.slice(freshes.length)) node.remove();
}

function showStatus(text) {
  const status = document.getElementById("offline");
  const asOf = document.getElementById("as-of").textContent.replace("As", "as");
  status.textContent = text && `${text} This page is ${asOf}.`;
  status.hidden = !text;
}

// Gives why the page is not up to date, or "".
async function fetchAndUpdate() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(15000) }).catch(() => null);
  const text = await answer?.text().catch(() => null);
  if (!text) return "Not connected: the server does not answer.";
  if (answer.status === 401) return "Not connected: reload, and sign in again.";
  if (!answer.ok) return `Not connected: the server answers with error ${answer.status}.`;
  if (!getSelection().isCollapsed) return "Paused while text is selected.";
  const fresh = new DOMParser().parseFromString(text, "text/html");
  for (const name of ["main", "footer"]) update(document.querySelector(name), fresh.querySelector(name));
  return "";
}

let refreshing = false;
async function refresh() {
  if (refreshing || document.hidden || !document.querySelector("main.live")) return;
  refreshing = true;
  showStatus(await fetchAndUpdate().finally(() => (refreshing = false)));
}

setInterval(refresh, REFRESH_MILLISECONDS);
document.addEventListener("visibilitychange", refresh);

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").hidden = false;
  document.getElementById("failure")?.scrollIntoView({ block: "center", inline: "start" });
  const back = document.getElementById("back");
  if (back) back.hidden = history.length < 2;
});

// After Back, a browser shows the old rows but keeps the filters that were chosen since.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) document.querySelector("form[role=search]")?.reset();
});

addEventListener("click", (event) => {
  const { target } = event;
  if (target.id === "theme") switchTheme();
  if (target.id === "back") {
    event.preventDefault();
    history.back();
  }
  if (target.matches(".copy")) copyCommand(target);
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  const search = document.querySelector("input[type=search]");
  if (search) search.focus();
  else location.href = "/clusters";
});
