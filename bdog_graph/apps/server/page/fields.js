// The boxes in which a reviewer corrects a form's fields, each under that field's close-ups.

import { button, byId, instead, make } from "./elements.js";
import { makeEditable } from "./grid.js";

const NOT_SHOWN = "not shown";

// `typed` holds what was changed, by name. `changed` hears of each further change, and gets no text
// for a field that is back as it was. Enter in a box calls `send`.
export function addBoxes(fields, typed, changed, send) {
  const sections = document.querySelectorAll("#debate .field");
  fields.forEach(({ name, text, options, columns, offered }, index) => {
    sections[index].onkeydown = goFromBoxToBox;
    if (columns.length) return makeEditable(sections[index], { name, columns }, typed, changed, send);
    const choices = [...new Set([text, ...options, NOT_SHOWN])].map((value) => make("option", { value }, value));
    const box = options.length ? make("select", {}, ...choices) : make("input", { dir: "auto" });
    Object.assign(box, { id: `field-${index}`, ariaLabel: name, value: Object.hasOwn(typed, name) ? typed[name] : text });
    if (Object.hasOwn(typed, name)) box.dataset.isTyped = "yes";
    box.oninput = () => changed(name, box.value === text ? undefined : box.value);
    const absent = button("Not shown", () => ((box.value = NOT_SHOWN), box.oninput(), box.focus()), { ariaLabel: `${name} is not shown`, tabIndex: -1 });
    box.classList.add("stop");
    sections[index].append(make("form", { className: "row", onsubmit: instead(send) }, box, absent, offerFor(box, offered)));
  });
}

// A button that puts a precedent's other value into the box. The queue's key = presses the first.
export function offerFor(box, offered) {
  const take = ({ target }) => {
    box.value = offered;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    target.remove();
  };
  return offered ? button(`Take “${offered}”`, take, { className: "offer", dir: "auto", tabIndex: -1 }) : "";
}

// On a button between two boxes, the next space typed would press it. A sure cell is passed over.
function goFromBoxToBox(event) {
  if (event.key !== "Tab" || !event.target.matches("input, select")) return;
  const boxes = [...document.querySelectorAll("#debate .field :is(input, select)")].filter((box) => box === event.target || box.matches(".stop:not([hidden] *)"));
  const next = boxes[boxes.indexOf(event.target) + (event.shiftKey ? -1 : 1)];
  if (next) event.preventDefault(), next.focus(), next.select?.();
}

export function showRules(rules) {
  const line = ({ holds, says }) => make("li", {}, make("b", { className: `check ${holds ? "confirmed" : "contradicted"}` }, holds ? "✓ " : "✗ "), make("bdi", {}, says));
  byId("rules").replaceChildren(...rules.map(line));
}
