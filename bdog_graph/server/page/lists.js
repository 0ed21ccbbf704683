// The debates that wait for review, and the reader's own.

import { byId, make } from "./elements.js";
import { poll } from "./polling.js";
import { call } from "./server.js";

const PAGE = 30;
const STANDING = { busy: "running", interrupted: "waiting for review", error: "stopped before the end" };
const WANTED = {
  select: ["thread_id", "status", "updated_at"],
  extract: { question: "values.header.question.text", answer: "values.result.answer_text" },
  sort_by: "updated_at",
  sort_order: "desc",
};
let limit = PAGE;

function entry({ thread_id: thread, status, updated_at: updated, extracted }) {
  const standing = STANDING[status] ?? `answer: ${extracted.answer}`;
  return make("li", {},
    make("a", { href: `#${thread}`, dir: "auto" }, extracted.question.slice(0, 200)),
    make("span", { className: "quiet" }, `${new Date(updated).toLocaleString()}, ${standing}`));
}

async function fill(list, filter) {
  const threads = await call("threads/search", { ...WANTED, ...filter, limit });
  const listed = JSON.stringify(threads);
  if (list.listed !== listed) { // redrawing would take the keyboard's focus away
    list.listed = listed;
    list.replaceChildren(...threads.filter((thread) => thread.extracted.question).map(entry));
  }
  return threads.length === limit;
}

async function refresh() {
  const full = await Promise.all([fill(byId("waiting"), { status: "interrupted" }), fill(byId("past"), {})]);
  byId("more").hidden = !full.includes(true);
  return 3000;
}

export const openLists = (signal) => poll(signal, refresh);
byId("more").onclick = () => ((limit += PAGE), refresh());
