// The debates that wait, least confident first. One key decides, and the next one opens.

import { downloadSheet, named, pageOf } from "./batches.js";
import { byId, fill, make, say } from "./elements.js";
import { listenForKeys } from "./keys.js";
import { poll } from "./polling.js";
import { givenName, isNamed } from "./reader.js";
import { call } from "./server.js";
import { openDebate } from "./watch.js";

const main = document.querySelector("main");
const tab = String(Math.random()); // the same for each batch that it opens, so that it never holds a row against itself
const addressOf = (batch) => (batch ? `#review?${new URLSearchParams(named(batch))}` : "#review");

function showBatches({ batches, in_all: inAll }, chosen) {
  const isListed = !chosen || batches.some((batch) => addressOf(batch) === addressOf(chosen));
  const listed = isListed ? batches : [{ ...chosen, waiting: 0 }, ...batches];
  const hasOneOwner = listed.every(({ owner }) => owner === listed[0].owner);
  const option = (batch, text) => make("option", { value: addressOf(batch), selected: addressOf(batch) === addressOf(chosen) }, text);
  fill(byId("batch"), [listed, inAll, chosen], () => [
    option(null, `Everything that waits (${inAll})`),
    ...listed.map((batch) => option(batch, `${batch.name}${hasOneOwner ? "" : `, from ${batch.owner}`} (${batch.waiting})`)),
  ]);
}

function ending({ left, skipped, fates, unanswered, sees_all: seesAll }, batch) {
  if (left) return `The ${left === 1 ? "last one is" : `last ${left} are`} with other reviewers.`;
  if (skipped) return `Only the ${skipped === 1 ? "one" : skipped} that you skipped still ${skipped === 1 ? "waits" : "wait"}.`;
  if (Object.values(fates).includes(null)) return "Saving…";
  if (Object.values(fates).some((fate) => fate.goes_on)) return "A debate that you decided is going on, and may come back.";
  if (!seesAll) return "Nothing of your own waits. Without the reviewer's role, you are not shown other people's debates.";
  if (unanswered) return `Nothing waits just now, but ${unanswered} of this batch ${unanswered === 1 ? "has" : "have"} no answer yet: still running, stopped or failed.`;
  return batch ? "Nothing more waits in this batch. Its page has every row, its sheet and its report." : "Nothing more waits. Finished batches are under Batches.";
}

export async function openQueue(wanted, signal) {
  if (!(await isNamed())) return location.replace("#");
  if (signal.aborted) return;
  const batch = wanted.has("name") ? named(Object.fromEntries(wanted)) : null;
  const skipped = new Set();
  const unsaved = new Map(); // decisions that the record does not show yet, each with its request and its file
  const passed = []; // the rows to go back to
  const keysFor = listenForKeys(signal, { skip, back });
  let decided = 0;
  let about, figuresFor, isCounting; // the batch whose figures are shown, and when they were asked for
  let row; // the one on the screen

  function close() {
    row?.leaving.abort();
    row = undefined;
    keysFor();
    byId("one").hidden = true;
    document.activeElement.blur();
  }

  function open(thread, isReturn) {
    close();
    const mine = (row = { thread, isReturn, leaving: new AbortController() });
    byId("one").hidden = false;
    say("queue-end", "");
    scrollTo(0, 0);
    showMoves();
    openDebate(thread, AbortSignal.any([signal, row.leaving.signal]), {
      corrects: isReturn,
      opened(review, drawn) {
        // What would be decided or sent must be in sight.
        if ((drawn.request && !drawn.is_final) || review.draft.edits.length || review.draft.guidance) lookCloser(true);
        mine.review = review;
        keysFor(review, drawn);
      },
      overtaken: () => keysFor(),
      sent(drawn) {
        skipped.delete(thread);
        if (drawn.request) unsaved.set(thread, { request: drawn.request, name: drawn.files.join(", ") || "a debate" });
        goOn();
      },
    }).catch((error) => {
      if (error.status === 401) throw error;
      if (row === mine) say("queue-end", `This one cannot be opened. ${error.message}`);
    });
  }

  function goOn() {
    passed.push(row.thread);
    close();
    polling.wake();
  }

  function skip() {
    if (!row || row.review?.isSending) return; // a refusal must be seen on the row that it is about
    if (!row.isReturn) skipped.add(row.thread);
    goOn();
  }

  function back() {
    if (passed.length && !row?.review?.isSending) open(passed.pop(), true);
  }

  function lookCloser(isClose) {
    main.classList.toggle("glance", !isClose);
    say("look-closer", isClose ? "Hide the debate" : "Show the debate");
  }

  function showMoves() {
    byId("back").disabled = !passed.length;
    byId("skip").hidden = byId("look-closer").hidden = !row;
    say("skip", row?.isReturn ? "Leave it" : "Skip");
  }

  // A decision that sets the debate going again is followed until that has come to an end.
  function account(thread, { problem, failure, goes_on: goesOn }) {
    const sent = unsaved.get(thread);
    const link = make("a", { href: `#${thread}` }, sent.name);
    if (problem) byId("problem").append("Your decision on ", link, ` was not taken. ${problem} `);
    else if (failure) byId("problem").append("Your decision on ", link, ` was kept, but the debate then ended with no answer. ${failure} `);
    else if (!goesOn) decided += 1;
    if (!goesOn) unsaved.delete(thread);
  }

  // With no batch chosen they are those of the only one, also once nothing of it waits.
  async function showFigures({ batches, left }) {
    about = batch ?? (batches.length > 1 ? null : (batches[0] ?? about));
    byId("sheet").hidden = !about;
    if (about) byId("to-batch").href = pageOf(about);
    const state = [about?.id, left, decided, Math.floor(Date.now() / 10000)].join();
    if (state === figuresFor || isCounting) return;
    [figuresFor, isCounting] = [state, true];
    const { lines } = about?.id ? await call(`figures?${new URLSearchParams(named(about))}`).catch(() => ({ lines: [] })) : { lines: [] };
    if (!signal.aborted) say("figures", lines.join(" "));
    isCounting = false;
  }

  async function look() {
    const requests = Object.fromEntries([...unsaved].map(([thread, { request }]) => [thread, request]));
    const asked = { tab, batch, reviewer: givenName(), skipped: [...skipped], unsaved: requests, keep: row?.thread };
    const next = await call("next", asked);
    if (signal.aborted) return 0;
    for (const [thread, fate] of Object.entries(next.fates)) if (fate) account(thread, fate);
    if (!row && !asked.keep && next.thread) open(next.thread);
    if (!row && !asked.keep) say("queue-end", ending(next, batch));
    const counts = [`${next.left} to review`, `${decided} decided`, next.skipped && `${next.skipped} skipped`, unsaved.size && `${unsaved.size} under way`];
    say("left", counts.filter(Boolean).join(", "));
    byId("again").hidden = !next.skipped || Boolean(row);
    showBatches(next, batch);
    showFigures(next);
    showMoves();
    return row && !unsaved.size ? 3000 : 700;
  }

  const leave = () => call("next", { tab, leaves: true }, { keepalive: true }).catch(() => {});
  addEventListener("pagehide", leave, { signal });
  signal.addEventListener("abort", () => {
    main.classList.remove("queueing", "glance");
    byId("moves").hidden = true;
    keysFor();
    leave();
  });
  byId("sheet").hidden = true;
  byId("sheet").onclick = ({ target }) => target.dataset.format && downloadSheet(named(about), target.dataset.format);
  byId("batch").onchange = ({ target }) => (location.hash = target.value);
  byId("skip").onclick = skip;
  byId("back").onclick = back;
  byId("look-closer").onclick = ({ target }) => (lookCloser(main.matches(".glance")), target.blur(), document.querySelector(".timeline")?.scrollIntoView());
  byId("again").onclick = () => (skipped.clear(), polling.wake());
  main.classList.add("queueing");
  byId("moves").hidden = false;
  say("left", "");
  say("figures", "");
  say("queue-end", "");
  lookCloser(false);
  close();
  const polling = poll(signal, look);
  return polling.ended;
}
