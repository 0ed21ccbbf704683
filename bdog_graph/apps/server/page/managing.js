// The line above a debate: where it came from, and what can be done with it.

import { dropDraft } from "./drafts.js";
import { button, byId, fill, instead, say } from "./elements.js";
import { draftsOf } from "./review.js";
import { call, download } from "./server.js";

export function showAbout(thread, { files = [], earlier = [], batch, is_own: isOwn, running }) {
  say("origin", [files.join(", "), batch && `batch ${batch}`].filter(Boolean).join(" · "));
  byId("delete").hidden = !isOwn || Boolean(running);
  const save = (question, index) =>
    button(question, () => download(`${thread}/export?earlier=${index + 1}`, `debate-${thread.slice(0, 8)}-${index + 1}.html`), { className: "link" });
  fill(byId("earlier"), [thread, earlier], () => (earlier.length ? ["Save an earlier debate of this conversation:", ...earlier.map(save)] : []));
}

// `changed` hears when the debate has been stopped or resumed.
export function offerActions(thread, changed) {
  for (const control of document.querySelectorAll("[data-export]")) {
    const format = control.dataset.export;
    control.onclick = () => download(`${thread}/export?format=${format}`, `debate-${thread.slice(0, 8)}.${format}`);
  }
  for (const [id, route] of [["stop", "stop"], ["go-on", "resume"]]) {
    byId(id).onclick = async () => {
      byId(id).disabled = true;
      await call(`${thread}/${route}`, {}).finally(() => (byId(id).disabled = false));
      changed();
    };
  }
  const key = String(Math.random()); // with the question, so that one which is sent twice is paid once
  byId("follow-up").reset();
  byId("follow-up").onsubmit = instead(async ({ target }) => {
    const question = target.elements.question.value;
    location.hash = (await call("ask", { question, follows: thread, key: `${key} ${question}` })).thread;
  });
  byId("delete").onclick = async () => {
    const { names } = await call(`${thread}/batches`);
    const rows = names.length ? ` Its row will lose its answer in: ${names.join(", ")}.` : "";
    if (!confirm(`Delete this debate, its pictures and any decisions taken in it?${rows} This cannot be undone.`)) return;
    await call(`${thread}/delete`, {});
    await Promise.all(draftsOf(thread).map(dropDraft));
    location.replace(sessionStorage.getItem("list") || "#");
  };
}
