// The queue's keys, and the line that lists them.

import { byId, make, say } from "./elements.js";

const hint = (keys, what) => make("span", {}, make("kbd", {}, keys), ` ${what}`);

const BOXES = ".field :is(input, select), #own-answer :is(input, select)";

// What a box began with is selected, so that typing replaces it. What was typed there is kept.
function focusBox(lastUsed) {
  const first = document.querySelector(".field .stop, #own-answer :is(input, select)") ?? document.querySelector(".field button");
  const box = lastUsed?.isConnected ? lastUsed : first;
  box.focus();
  if (!box.dataset.isTyped) box.select?.();
}

// In a box, the key is text only in the course of typing.
function takeOffer(box) {
  const isTyping = box?.dataset.isTyped && box.selectionStart === box.selectionEnd;
  const offer = box?.closest("form")?.querySelector(".offer") ?? document.querySelector(".offer");
  if (offer && !isTyping) offer.click();
  return offer && !isTyping;
}

// `moves` has `skip` and `back`, which always work. Returns a function that is given the review and
// the debate that the other keys are for, or nothing while there is none to decide.
export function listenForKeys(signal, moves) {
  let deciding = {};
  let lastUsed; // box
  let stray = ""; // typed where only an option's letter means anything

  // Somebody who starts to type means an answer, and their Enter must not approve another.
  function onText({ key }) {
    if (!deciding.A) return deciding["/"]();
    stray += key;
    say("review-problem", `“${stray}” is not an option's letter, and nothing was sent. Press Escape or Enter, then a letter.`);
  }

  function onKey(event) {
    if (stray && ["Escape", "Enter"].includes(event.key)) return (stray = ""), event.preventDefault(), say("review-problem", "");
    if (event.key === "Escape") return event.target.blur();
    if (event.key === "=" && deciding["="] && event.target.matches(BOXES) && takeOffer(event.target)) return event.preventDefault();
    const isTyping = event.target.closest("input, select, textarea, dialog");
    const activates = ["Enter", " "].includes(event.key) && event.target.closest("a, button, summary");
    if (isTyping || activates || event.defaultPrevented || event.altKey) return;
    const pressed = `${event.ctrlKey || event.metaKey ? "CTRL+" : ""}${event.key.toUpperCase()}`;
    const action = { ...deciding, " ": moves.skip, BACKSPACE: moves.back, "CTRL+Z": moves.back }[pressed];
    const isText = [...event.key].length === 1 && !pressed.startsWith("CTRL+");
    if (isText && deciding.ENTER && (stray || !action)) return onText(event);
    if (stray) return;
    if (action) event.preventDefault();
    return event.repeat ? undefined : action?.(); // a key held down must not decide unseen rows
  }

  addEventListener("keydown", onKey, { signal });
  addEventListener("focusin", ({ target }) => target.matches?.(BOXES) && (lastUsed = target), { signal });
  addEventListener("input", ({ target }) => (target.dataset.isTyped = "yes"), { signal });
  return (review, drawn) => {
    deciding = {};
    stray = "";
    if (!review) return byId("keys").replaceChildren();
    const letters = Object.keys(drawn.options);
    deciding = { ENTER: () => review.decide(), "/": () => focusBox(lastUsed) };
    const isOffered = drawn.offered || drawn.fields?.some((each) => each.offered);
    if (isOffered) deciding["="] = () => takeOffer();
    letters.forEach((answer, index) => (deciding[answer] = deciding[index + 1] = () => review.decide({ answer })));
    byId("keys").replaceChildren(
      drawn.request ? hint("Enter", "approve") : "",
      letters.length ? hint(`${letters[0]}–${letters.at(-1)}`, drawn.request ? "that answer" : "correct it") : hint("/", drawn.fields ? "correct a field" : "type the answer"),
      isOffered ? hint("=", "take the precedent's value") : "",
      hint("Space", drawn.request ? "skip" : "leave it"),
      hint("Backspace", "go back"),
    );
  };
}
