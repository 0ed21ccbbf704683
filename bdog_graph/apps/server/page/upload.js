// Sends the chosen files as a batch. It shows the estimate first, and starts when the reader agrees.

import { pageOf } from "./batches.js";
import { byId, make, say } from "./elements.js";
import { Refused, call, sendFile } from "./server.js";

let upload = {}; // its key, and the files that have arrived under it

function newKey() {
  const digits = [...crypto.getRandomValues(new Uint8Array(16))].map((each) => each.toString(16).padStart(2, "0")).join("");
  return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

// Returns a line for each file that was too large, since that must not hold up the others.
async function sendAll(files) {
  if (!upload.sent?.every((file) => files.includes(file))) upload = { key: newKey(), sent: [] };
  const refused = [];
  for (const [index, file] of files.entries()) {
    say("sending", `Sending file ${index + 1} of ${files.length}…`);
    try {
      if (!upload.sent.includes(file)) await sendFile(`uploads/${upload.key}/file?${new URLSearchParams({ name: file.name })}`, file).then(() => upload.sent.push(file));
    } catch (error) {
      if (!(error instanceof Refused && error.kind === "too large")) throw error;
      refused.push(`Left out: ${file.name}. ${error.message}`);
    }
  }
  return refused;
}

// Returns the batch's address, or nothing if the reader thinks better of it.
export async function startBatch(order, files) {
  const dialog = byId("estimate");
  try {
    const refused = await sendAll(files);
    say("sending", "Working out the estimate…");
    const { lines } = await call(`uploads/${upload.key}/estimate`, order);
    dialog.querySelector("ul").replaceChildren(...[...refused, ...lines].map((line) => make("li", { dir: "auto" }, line)));
    say("sending", "");
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((resolve) => (dialog.onclose = resolve));
    if (dialog.returnValue !== "start") return;
    say("sending", "Starting…");
    const batch = await call(`uploads/${upload.key}/start`, order);
    upload = {};
    return pageOf(batch);
  } finally {
    say("sending", "");
  }
}
