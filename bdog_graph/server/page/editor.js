// The controls that correct one entity or relation. Each gives `apply` one edit.

import { instead, make } from "./elements.js";

// `choices`, as pairs of value and text, makes it a menu.
export function field(label, name, value = "", choices = null) {
  const options = choices && [["", "Choose…"], ...choices].map(([value, text]) => make("option", { value }, text));
  const input = options ? make("select", {}, ...options) : make("input", { value });
  return make("label", {}, label, Object.assign(input, { name, required: true }));
}

const same = (first, second) => first.toLowerCase() === second.toLowerCase();

export function editorFor([entity, relation, target], graph, apply) {
  const why = make("input");
  const send = (edit) => apply({ entity, reason: why.value, ...edit });
  const remove = (label, item) =>
    make("button", { type: "button", ariaLabel: label, onclick: () => send({ op: "prune", ...item }) }, "Remove");
  const row = (edit, button, fields, ...more) => {
    const onsubmit = instead((event) => send({ ...edit, ...Object.fromEntries(new FormData(event.target)) }));
    return make("form", { className: "row", onsubmit }, ...fields, make("button", {}, button), ...more);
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
