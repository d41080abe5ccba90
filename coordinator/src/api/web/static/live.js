// Keeps the parts of a page that are marked data-live up to date. Pages work without it.
"use strict";

const INTERVAL_MS = 2000;
const TIMEOUT_MS = 20000;
let shownAt = new Date();
let pressed = null;

// Changes only what differs, so that the selection, the focus and the scrolling stay.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [olds, news] = [[...old.childNodes], [...fresh.childNodes]];
  news.forEach((child, at) => (olds[at] ? morph(olds[at], child) : old.append(child)));
  olds.slice(news.length).forEach((child) => child.remove());
}

function showLog(log) {
  const error = log.querySelector("mark");
  if (log.hasAttribute("data-running")) log.scrollTop = log.scrollHeight;
  else if (error) log.scrollTop = error.offsetTop - log.clientHeight / 3;
}

function update(page) {
  const log = document.getElementById("log");
  const launch = log?.dataset.launch;
  const wasAtEnd = !log || log.scrollTop + log.clientHeight > log.scrollHeight - 40;
  const link = document.activeElement.getAttribute("href");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) morph(part, fresh);
  }
  // Its row may have moved.
  if (link && document.activeElement.getAttribute("href") !== link) {
    [...document.links].find((it) => it.getAttribute("href") === link)?.focus({ preventScroll: true });
  }
  const now = document.getElementById("log");
  if (now && (wasAtEnd || now.dataset.launch !== launch)) showLog(now);
}

function warn(answer) {
  const notice = document.getElementById("offline");
  notice.hidden = answer?.ok ?? false;
  const state = `This page shows how things were at ${shownAt.toLocaleTimeString()}.`;
  if (answer?.status === 401) {
    const signIn = Object.assign(document.createElement("a"), { textContent: "Sign in" });
    signIn.href = `/login?next=${encodeURIComponent(location.pathname + location.search)}`;
    if (!notice.querySelector("a")) notice.replaceChildren(`Your session has ended. ${state} `, signIn);
  } else if (!notice.hidden) {
    notice.textContent = `The farm ${answer ? `answers with status ${answer.status}` : "does not answer"}. ${state}`;
  }
}

async function refresh() {
  if (!document.querySelector("[data-live]")) return;
  if (!document.hidden) {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
    const text = answer?.status === 200 && (await answer.text().catch(() => null));
    // What is under the pointer must still be there when the button is let go.
    await pressed;
    if (text) {
      update(new DOMParser().parseFromString(text, "text/html"));
      shownAt = new Date();
    }
    warn(answer);
  }
  setTimeout(refresh, INTERVAL_MS);
}

addEventListener("pointerdown", () => {
  pressed = new Promise((release) => {
    for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
      addEventListener(name, () => setTimeout(release), { once: true });
    }
  });
});
// The second click of two may land on the page that the first one led to.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});
// After Back, a browser puts in the fields what was chosen last, and not what the list shows.
addEventListener("pageshow", () => document.querySelectorAll("form.filters").forEach((form) => form.reset()));

const address = new URL(location.href);
if (address.searchParams.has("wait")) {
  address.searchParams.delete("wait");
  history.replaceState(null, "", address);
}
document.querySelectorAll("#log").forEach(showLog);
setTimeout(refresh, INTERVAL_MS);
