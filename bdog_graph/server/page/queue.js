// The debates that wait, least confident first. One key decides, and the next one opens.

import { byId, fill, make, say } from "./elements.js";
import { listenForKeys } from "./keys.js";
import { poll } from "./polling.js";
import { isNamed } from "./reader.js";
import { call, download } from "./server.js";
import { openDebate } from "./watch.js";

const main = document.querySelector("main");
const addressOf = (batch) => (batch ? `#review?${new URLSearchParams({ owner: batch.owner, name: batch.name })}` : "#review");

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

function ending({ left, skipped, unsaved }, batch) {
  if (left) return `The ${left === 1 ? "last one is" : `last ${left} are`} with other reviewers.`;
  if (skipped) return `Only the ${skipped === 1 ? "one" : skipped} that you skipped still ${skipped === 1 ? "waits" : "wait"}.`;
  if (unsaved.length) return "Saving…";
  return batch ? "Nothing more waits in this batch. Its sheet has the decisions." : "Nothing more waits. Run a batch again to write the decisions to its sheet.";
}

export async function openQueue(wanted, signal) {
  if (!(await isNamed())) return location.replace("#");
  if (signal.aborted) return;
  const batch = wanted.has("name") ? { owner: wanted.get("owner"), name: wanted.get("name") } : null;
  const tab = String(Math.random());
  const skipped = new Set();
  const unsaved = new Map(); // decisions that the record does not show yet, each with its debate's stage
  const passed = []; // the rows to go back to
  const keysFor = listenForKeys(signal, { skip, back });
  let decided = 0;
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
        if (drawn.status === "waiting" && !drawn.is_final) lookCloser(true); // there is only a graph to judge
        keysFor(review, drawn);
      },
      overtaken: () => keysFor(),
      sent(drawn) {
        skipped.delete(thread);
        if (drawn.request) unsaved.set(thread, drawn.stage);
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
    if (!row) return;
    if (!row.isReturn) skipped.add(row.thread);
    goOn();
  }

  function back() {
    if (passed.length) open(passed.pop(), true);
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

  async function look() {
    const asked = { tab, batch, skipped: [...skipped], unsaved: Object.fromEntries(unsaved), keep: row?.thread };
    const next = await call("next", asked);
    if (signal.aborted) return 0;
    for (const thread of Object.keys(asked.unsaved).filter((each) => !next.unsaved.includes(each))) {
      unsaved.delete(thread);
      decided += next.lost === thread ? 0 : 1;
    }
    if (!row && !asked.keep && next.thread) open(next.thread);
    if (!row && !asked.keep) say("queue-end", ending(next, batch));
    const counts = [`${next.left} to review`, `${decided} decided`, next.skipped && `${next.skipped} skipped`, unsaved.size && `${unsaved.size} being saved`];
    say("left", counts.filter(Boolean).join(", "));
    byId("again").hidden = !next.skipped || Boolean(row);
    showBatches(next, batch);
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
  Object.assign(byId("sheet"), {
    hidden: !batch,
    onclick: ({ target: { dataset: { format } } }) => format && download(`sheet?${new URLSearchParams({ ...batch, format })}`, `${batch.name}.${format}`),
  });
  byId("batch").onchange = ({ target }) => (location.hash = target.value);
  byId("skip").onclick = skip;
  byId("back").onclick = back;
  byId("look-closer").onclick = ({ target }) => (lookCloser(main.matches(".glance")), target.blur(), document.querySelector(".timeline")?.scrollIntoView());
  byId("again").onclick = () => (skipped.clear(), polling.wake());
  main.classList.add("queueing");
  byId("moves").hidden = false;
  say("left", "");
  say("queue-end", "");
  lookCloser(false);
  close();
  const polling = poll(signal, look);
  return polling.ended;
}
