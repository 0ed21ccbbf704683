// The controls that correct one entity or relation. Each gives `apply` one edit, and a way to
// clear its boxes once that edit is taken.

import { button, instead, make } from "./elements.js";

// `choices`, as pairs of value and text, makes it a menu.
export function field(label, name, value = "", choices = null) {
  const options = choices && [["", "Choose…"], ...choices].map(([value, text]) => make("option", { value }, text));
  const input = options ? make("select", {}, ...options) : make("input", { defaultValue: value });
  return make("label", {}, label, Object.assign(input, { name, required: true }));
}

const same = (first, second) => first.toLowerCase() === second.toLowerCase();

const typedIn = () =>
  [...document.querySelectorAll("#add-entity input, .editor :is(input, select)")].filter((box) => box.value !== (box.defaultValue ?? ""));
const labelOf = (box) => box.labels[0].firstChild.textContent;
const placeOf = (box) => `${box.closest("[data-parts]")?.dataset.parts} ${labelOf(box)}`;

// Call what this returns once the editors have been drawn again.
export function saveTyped() {
  const values = new Map(typedIn().map((box) => [placeOf(box), box.value]));
  return () => {
    for (const box of document.querySelectorAll(".editor :is(input, select)")) box.value = values.get(placeOf(box)) ?? box.value;
  };
}

// Shows a value that was typed and never made an edit, and says so. Nothing, if there is none.
export function pointOutTyped() {
  const [box] = typedIn();
  if (!box) return;
  const panel = box.closest("[data-details][hidden]");
  if (panel) document.querySelector(`[data-item="${panel.dataset.details}"]`).dispatchEvent(new Event("click", { bubbles: true }));
  box.focus();
  return `“${box.value}” is typed under “${labelOf(box)}”, and is not in the graph yet. Add it or take it back, then decide.`;
}

export function editorFor([entity, relation, target], graph, apply) {
  const why = make("input");
  const send = (edit, form) => apply({ entity, reason: why.value, ...edit }, () => (form?.reset(), (why.value = "")));
  const remove = (label, item) =>
    button("Remove", () => send({ op: "prune", ...item }), { ariaLabel: label });
  const row = (edit, verb, fields, ...more) => {
    const onsubmit = instead((event) => send({ ...edit, ...Object.fromEntries(new FormData(event.target)) }, event.target));
    return make("form", { className: "row", onsubmit }, ...fields, make("button", {}, verb), ...more);
  };
  const reason = make("div", { className: "row" }, make("label", {}, "Your evidence for the next edit, if any", why));

  if (relation) {
    const item = { relation, target };
    const there = graph.relations.some((r) => same(r.source, entity) && same(r.label, relation) && same(r.target, target));
    const rename = row({ op: "update", ...item }, "Rename", [field("Label", "value", relation)], remove("Remove this relation", item));
    return there ? [reason, rename] : [reason, row({ op: "add", ...item }, "Bring it back", [])];
  }
  const found = graph.entities.find((each) => same(each.name, entity));
  if (!found) return [reason, row({ op: "add" }, "Bring it back", [])];
  const others = graph.entities.filter((each) => each !== found).map(({ name }) => [name, name]);
  return [
    reason,
    row({ op: "update" }, "Rename", [field("Name", "value", found.name)], remove("Remove this entity", {})),
    ...found.attributes.map(({ name: attribute, value }) =>
      row({ op: "update", attribute }, "Change", [field(attribute, "value", value)], remove(`Remove ${attribute}`, { attribute })),
    ),
    row({ op: "add" }, "Add attribute", [field("New attribute", "attribute"), field("Its value", "value")]),
    ...(others.length ? [row({ op: "add" }, "Add relation", [field("New relation", "relation"), field("To", "target", "", others)])] : []),
  ];
}
