// Keeps the page current. Everything also works without this script.
"use strict";

const LEAST_PAUSE_MS = 2000;
// A page that is slow to make is asked for less often, so that watching never burdens the agent.
const PAUSE_PER_WORK = 15;
const TIMEOUT_MS = 30000;
const TYPING_PAUSE_MS = 250;

const main = document.getElementById("main");
const offline = document.getElementById("offline");
let timer;
let latest = 0;

// Changes only what differs, so that focus, selection, open details and typed text stay.
function patch(old, fresh) {
  if (old.nodeName === "INPUT" && old.type !== "hidden" && old.name === fresh.name) return;
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const spare = [...old.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const index = spare.findIndex((each) => each.nodeName === child.nodeName && each.id === child.id);
    if (index < 0) return child;
    const [kept] = spare.splice(index, 1);
    patch(kept, child);
    return kept;
  });
  spare.forEach((each) => each.remove());
  children.forEach((child, index) => {
    if (old.childNodes[index] !== child) old.insertBefore(child, old.childNodes[index] ?? null);
  });
}

function show(page) {
  const focused = document.activeElement;
  patch(main, page.getElementById("main"));
  patch(document.getElementById("clock"), page.getElementById("clock"));
  document.title = page.title;
  keepFilter();
  // An element that was moved loses its focus.
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

// The way back to the portfolio leads to the view that this tab last had of it.
function keepFilter() {
  try {
    if (document.getElementById("portfolio-heading")) sessionStorage.setItem("portfolio", location.search);
    const query = sessionStorage.getItem("portfolio") ?? "";
    for (const link of document.querySelectorAll("a[data-portfolio]")) link.href = `./${query}`;
  } catch {
    // A browser that blocks cookies refuses storage too, and then the links lead to all projects.
  }
}

function warn(cause) {
  const text = cause && `This page is out of date. ${cause}`;
  if (offline.textContent !== text) offline.textContent = text;
  offline.hidden = !cause;
}

async function refresh() {
  const started = performance.now();
  const turn = ++latest;
  try {
    // A token typed into the address is not allowed in a request's URL.
    const address = location.origin + location.pathname + location.search;
    const answer = await fetch(address, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (turn !== latest) return;
    const problem = page.getElementById("problem");
    if (page.getElementById("main") && (!problem || "problem" in main.dataset)) {
      show(page);
      warn("");
    } else {
      const cause = problem?.textContent ?? `The answer was HTTP ${answer.status}.`;
      warn(answer.status >= 500 ? cause : `${cause} Reload the page.`);
    }
  } catch {
    if (turn !== latest) return;
    warn("The agent does not answer.");
  }
  refreshIn(Math.max(LEAST_PAUSE_MS, PAUSE_PER_WORK * Math.min(performance.now() - started, 4000)));
}

function refreshIn(milliseconds) {
  clearTimeout(timer);
  if ("live" in main.dataset && !document.hidden) timer = setTimeout(refresh, milliseconds);
}

function follow(event) {
  const form = event.target.closest("form[data-instant]");
  if (!form) return;
  event.preventDefault();
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}${new URL(form.action).hash}`);
  keepFilter();
  latest++;
  refreshIn(event.type === "input" ? TYPING_PAUSE_MS : 0);
}

// Back and Forward change the address, and with it the question, without loading the page.
function followAddress() {
  const query = new URLSearchParams(location.search);
  for (const input of document.querySelectorAll("form[data-instant] input:not([type=hidden])")) {
    input.value = query.get(input.name) ?? "";
  }
  latest++;
  refreshIn(0);
}

window.addEventListener("popstate", followAddress);
window.addEventListener("pageshow", (event) => event.persisted && followAddress());
document.addEventListener("input", follow);
document.addEventListener("submit", follow);
document.addEventListener("visibilitychange", () => refreshIn(0));
keepFilter();
refreshIn(LEAST_PAUSE_MS);
