// Every debate that waits, least confident first. One key decides, and the next one opens.

import { byId, instead, make } from "./elements.js";
import { poll } from "./polling.js";
import { call } from "./server.js";
import { openDebate } from "./watch.js";

const key = (name) => make("kbd", {}, name);
const NOT_SAVED_AFTER = 15000;
const TIME_TO_NOTICE = 1500;
const named = ({ thread, asked }) => `${thread} ${asked}`;

export async function openQueue(signal) {
  const sent = new Map(); // each with its time
  const skipped = new Map();
  let waiting = [];
  let leaving;
  let current; // { entry, review, options }, only while it is on the screen with its pictures

  const left = () => waiting.filter((entry) => !sent.has(named(entry)) && !skipped.has(named(entry)));

  function describe() {
    const saving = waiting.filter((entry) => sent.has(named(entry))).length;
    const notes = [`${left().length} to review`, `${sent.size} decided`];
    if (skipped.size) notes.push(`${skipped.size} skipped`);
    if (saving) notes.push(`${saving} being saved`);
    byId("left").textContent = notes.join(", ");
    byId("again").hidden = !skipped.size;
    byId("queue-end").hidden = Boolean(leaving || saving);
  }

  function goOn(pile, entry) {
    pile?.set(named(entry), Date.now());
    leaving?.abort();
    leaving = current = undefined;
    byId("keys").replaceChildren();
    const [next] = left();
    byId("one").hidden = !next;
    if (next && !signal.aborted) open(next);
    describe();
  }

  function open(entry) {
    leaving = new AbortController();
    scrollTo(0, 0);
    openDebate(entry.thread, AbortSignal.any([signal, leaving.signal]), {
      decided: () => goOn(sent, entry),
      shown(review, drawn) {
        if (!drawn.review) return passOver(entry, "Somebody else has decided this one.");
        current = { entry, review, options: drawn.options };
        const letters = Object.keys(drawn.options);
        const own = letters.length ? [key(letters[0]), "–", key(letters.at(-1)), " that answer "] : [key("/"), drawn.fields ? " correct a field " : " type the answer "];
        byId("keys").replaceChildren(key("Enter"), " approve ", ...own, key("Space"), " skip");
      },
    }).catch((error) => {
      if (error.status === 401) throw error;
      passOver(entry, `This one cannot be opened. ${error.message}`, skipped);
    });
  }

  // The pause keeps a key that was meant for this row from deciding the next.
  function passOver(entry, why, pile) {
    leaving.abort();
    current = undefined;
    waiting = waiting.filter((other) => other.thread !== entry.thread);
    byId("keys").replaceChildren(why);
    setTimeout(() => goOn(pile, entry), TIME_TO_NOTICE);
  }

  function actionFor(pressed) {
    const { entry, review, options } = current;
    const letter = Object.keys(options).find((each, index) => each === pressed.toUpperCase() || pressed === `${index + 1}`);
    if (letter) return () => review.decide({ answer: letter });
    return {
      Enter: () => review.decide({ action: "approve" }),
      " ": () => goOn(skipped, entry),
      "/": () => {
        const box = byId("fields").querySelector("input, select") ?? byId("set-answer").elements.answer;
        box.focus();
        box.select?.();
      },
    }[pressed];
  }

  function onKey(event) {
    const typing = event.target.closest("input, select, textarea");
    const activates = ["Enter", " "].includes(event.key) && event.target.closest("a, button, summary");
    if (!current || typing || activates || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actionFor(event.key);
    if (action) event.preventDefault();
    return event.repeat ? undefined : action?.(); // a key held down must not decide unseen rows
  }

  addEventListener("keydown", onKey, { signal });
  byId("again").onclick = instead(({ target }) => {
    skipped.clear();
    target.blur();
    goOn();
  });
  document.activeElement.blur();
  await poll(signal, async () => {
    ({ waiting } = await call("debates/waiting"));
    for (const name of waiting.map(named)) {
      if (Date.now() - sent.get(name) > NOT_SAVED_AFTER) sent.delete(name); // so it is shown again
    }
    if (!signal.aborted) leaving ? describe() : goOn();
    return leaving ? 3000 : 700;
  });
}
