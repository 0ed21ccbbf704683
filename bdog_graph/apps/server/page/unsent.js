// What a reviewer had changed for a request that somebody else then decided.

import { button, byId, make } from "./elements.js";

function editLine({ op, entity, attribute, relation, target, value }) {
  const item = relation ? `${entity} → ${relation} → ${target}` : [entity, attribute].filter(Boolean).join(": ");
  return `${{ add: "Add", update: "Change", prune: "Remove" }[op]} ${item}${value ? ` = ${value}` : ""}`;
}

export const changesIn = ({ edits, guidance, answer, fields }) =>
  [
    ...edits.map(editLine),
    guidance && `Guidance: ${guidance}`,
    answer && `Answer: ${answer}`,
    ...Object.entries(fields).map(([name, text]) => `${name}: ${text}`),
  ].filter(Boolean);

// Without `use`, they can only be read.
export function showUnsent(draft, use, discard) {
  byId("unsent").hidden = !draft;
  if (!draft) return;
  byId("unsent").replaceChildren(
    make("p", {}, "These changes of yours were not sent:"),
    make("ul", {}, ...changesIn(draft).map((line) => make("li", { dir: "auto" }, line))),
    ...(use ? [button("Use them here", use)] : []),
    button("Discard them", discard),
  );
}
