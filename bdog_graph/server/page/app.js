// Shows the view that the address names: #THREAD for one debate, #review for those that wait, and
// otherwise the form and lists.

import { openAsk } from "./ask.js";
import { byId, instead } from "./elements.js";
import { openLists } from "./lists.js";
import { openQueue } from "./queue.js";
import { token } from "./server.js";
import { openDebate } from "./watch.js";

let leaving = new AbortController();

function show(view) {
  for (const name of ["sign-in", "home", "queue", "one"]) byId(name).hidden = name !== view;
  byId("sign-out").hidden = !token.get();
}

function report(error) {
  const needsToken = error.status === 401;
  byId("problem").textContent = needsToken && !token.get() ? "" : error.message;
  if (needsToken) {
    leaving.abort();
    show("sign-in");
    byId("sign-in").elements.token.focus();
  }
}

async function route() {
  leaving.abort();
  leaving = new AbortController();
  byId("problem").textContent = "";
  const thread = /^#([0-9a-f-]{36})$/.exec(location.hash)?.[1];
  const { signal } = leaving;
  if (location.hash === "#review") {
    show("queue");
    return openQueue(signal);
  }
  if (!thread) await openAsk();
  show(thread ? "one" : "home");
  await (thread ? openDebate(thread, signal) : openLists(signal));
}

function signIn(value) {
  token.set(value);
  return route();
}

byId("sign-in").onsubmit = instead((event) => signIn(event.target.elements.token.value.trim()));
byId("sign-out").onclick = () => signIn(null);
addEventListener("unhandledrejection", instead((event) => report(event.reason)));
addEventListener("hashchange", route);
route();
