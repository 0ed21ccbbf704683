// Who is at the page: the owner of a token or, on a server without tokens, the name that they give.

import { dropDrafts, keepDraftsFor } from "./drafts.js";
import { button, byId, make } from "./elements.js";
import { Refused, call, token } from "./server.js";

export const reader = {};

export async function identify() {
  if (reader.name) return;
  Object.assign(reader, await call("me"));
  await keepDraftsFor(reader.name);
  describe();
}

function describe() {
  const link = { className: "link" };
  const role = reader.reviews ? ", a reviewer" : "";
  if (!reader.login) byId("who").replaceChildren(`Signed in as ${reader.name}${role}. `, button("Forget my token", signOut, link));
  else if (givenName()) byId("who").replaceChildren(`Reviewing as ${givenName()}. `, button("Change", askName, link));
}

// Read once, so that a name given in another tab cannot replace the one that this tab shows.
let name = localStorage.getItem("reviewer");
export const givenName = () => (reader.login && name) || null;

export const reviewerName = () => givenName() ?? reader.name;

// Whether decisions can be put under a name. It is asked for the first time that it is needed.
export const isNamed = async () => !reader.login || Boolean(givenName()) || askName();

// The box is removed afterwards. Otherwise the browser's undo would go back into it.
function askName() {
  const box = make("input", { required: true, maxLength: 200, pattern: ".*\\S.*", autocomplete: "name", value: givenName() ?? "", placeholder: reader.login });
  const dialog = make("dialog", {}, make("form", { method: "dialog" },
    make("h2", {}, "Who is reviewing?"),
    make("label", {}, "Your name, which is kept with each decision", box),
    make("button", { className: "main", value: "given" }, "Go on")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const before = name;
      if (dialog.returnValue) localStorage.setItem("reviewer", (name = box.value.trim()));
      if (before && before !== name) location.reload(); // what is on the screen is the other's draft
      dialog.remove();
      document.activeElement.blur();
      describe();
      resolve(Boolean(dialog.returnValue));
    };
  });
}

export const NOT_KNOWN = "This server does not know that token. Check it, or ask its operator for one.";

// A token that was copied from a message often brings its quotes along.
export function signIn(typed) {
  const bare = typed.replace(/^[\s"'`‘’“”„«»]+|[\s"'`‘’“”„«»]+$/g, "").replace(/^bearer\s+/i, "");
  if (!/^[!-~]+$/.test(bare)) throw new Refused(400, NOT_KNOWN);
  token.set(bare);
}

// Loading the page afresh leaves nothing of this reader in it.
async function signOut() {
  await dropDrafts();
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
  location.reload();
}
