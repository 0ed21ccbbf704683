// Shows the view that the address names: #THREAD for one debate, #review for those that wait,
// #batches and #batch, and otherwise the form and the list.
// What follows a question mark is for that view.

import { openAsk } from "./ask.js";
import { openBatch, openBatches } from "./batches.js";
import { byId, instead } from "./elements.js";
import { openList } from "./list.js";
import { openQueue } from "./queue.js";
import { NOT_KNOWN, identify, reader, signIn } from "./reader.js";
import { token } from "./server.js";
import { openDebate } from "./watch.js";

const VIEWS = new Map([["review", "queue"], ["batches", "batches"], ["batch", "one-batch"]]);
let leaving = new AbortController();

function show(view) {
  for (const name of ["sign-in", "home", "queue", "one", "batches", "one-batch"]) byId(name).hidden = name !== view;
}

function report(error) {
  if (error.status !== 401) {
    byId("problem").textContent = error.message;
    return scrollTo(0, 0);
  }
  if (reader.name) return location.reload(); // their token has been withdrawn since
  byId("problem").textContent = token.get() ? NOT_KNOWN : "";
  sessionStorage.removeItem("token");
  show("sign-in");
  byId("sign-in").elements.token.focus();
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  byId("problem").textContent = "";
  await identify();
  const [place, ...rest] = location.hash.slice(1).split("?");
  const wanted = new URLSearchParams(rest.join("?"));
  const view = VIEWS.get(place) ?? (/^[0-9a-f-]{36}$/.test(place) ? "one" : "home");
  for (const link of document.querySelectorAll("main > nav a")) link.ariaCurrent = link.dataset.views.split(" ").includes(view) ? "page" : null;
  if (view === "home") await openAsk();
  if (signal.aborted) return;
  show(view);
  if (view !== "home") scrollTo(0, 0);
  await { home: openList, queue: openQueue, batches: openBatches, "one-batch": openBatch, one: () => openDebate(place, signal) }[view](wanted, signal);
}

byId("sign-in").onsubmit = instead(async ({ target }) => {
  const typed = target.elements.token.value;
  target.reset();
  signIn(typed);
  await route();
});
// The bar grows with a form's rules, and what has the focus must not be scrolled under it.
new ResizeObserver(() => document.documentElement.style.setProperty("--bar-height", `${byId("bar").offsetHeight}px`)).observe(byId("bar"));
history.scrollRestoration = "manual"; // the list is not there yet when the browser would scroll
addEventListener("unhandledrejection", instead((event) => report(event.reason)));
addEventListener("hashchange", route);
route();
