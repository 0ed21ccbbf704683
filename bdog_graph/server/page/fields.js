// The boxes in which a reviewer corrects a form's fields. One that is left alone is confirmed.

import { make } from "./elements.js";

const NOT_SHOWN = "not shown";

// `typed` holds what was changed, by name. `changed` hears of each further change.
export function boxesFor(fields, typed, changed) {
  return fields.map(({ name, text, options }) => {
    const choices = [...new Set([text, ...options, NOT_SHOWN])].map((value) => make("option", { value }, value));
    const box = options.length ? make("select", {}, ...choices) : make("input", { dir: "auto" });
    box.value = Object.hasOwn(typed, name) ? typed[name] : text;
    box.oninput = () => changed(name, box.value);
    const onclick = () => changed(name, (box.value = NOT_SHOWN));
    const absent = make("button", { type: "button", ariaLabel: `${name} is not shown`, onclick }, "Not shown");
    return make("div", { className: "row" }, make("label", {}, name, box), absent);
  });
}
