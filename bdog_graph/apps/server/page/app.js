// Shows the view that the address names: #THREAD for one debate, #review for those that wait, and
// otherwise the form and the list. What follows a question mark is for that view.

import { openAsk } from "./ask.js";
import { byId, instead } from "./elements.js";
import { openList } from "./list.js";
import { openQueue } from "./queue.js";
import { NOT_KNOWN, identify, reader, signIn } from "./reader.js";
import { token } from "./server.js";
import { openDebate } from "./watch.js";

let leaving = new AbortController();

function show(view) {
  for (const name of ["sign-in", "home", "queue", "one"]) byId(name).hidden = name !== view;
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
  const view = place === "review" ? "queue" : /^[0-9a-f-]{36}$/.test(place) ? "one" : "home";
  if (view === "home") await openAsk();
  if (signal.aborted) return;
  show(view);
  if (view !== "home") scrollTo(0, 0);
  await { home: openList, queue: openQueue, one: () => openDebate(place, signal) }[view](wanted, signal);
}

byId("sign-in").onsubmit = instead(async ({ target }) => {
  const typed = target.elements.token.value;
  target.reset();
  signIn(typed);
  await route();
});
history.scrollRestoration = "manual"; // the list is not there yet when the browser would scroll
addEventListener("unhandledrejection", instead((event) => report(event.reason)));
addEventListener("hashchange", route);
route();
