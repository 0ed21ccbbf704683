// The list of batches, and one batch: its progress, its rows, its promise and its downloads.

import { byId, fill, instead, make, say } from "./elements.js";
import { poll } from "./polling.js";
import { call, download } from "./server.js";

export const named = ({ owner, name, id }) => ({ owner, name, ...(id && { id }) });
export const pageOf = (batch) => `#batch?${new URLSearchParams(named(batch))}`;

export async function downloadSheet(batch, format) {
  const headers = await download(`sheet?${new URLSearchParams({ ...batch, format })}`, `${batch.name}.${format}`);
  const count = Number(headers.get("x-left-out"));
  if (count) say("problem", `The sheet leaves out ${count} ${count === 1 ? "row that is" : "rows that are"} not yours to see.`);
}

function line(batch) {
  const when = new Date(batch.changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const about = [batch.is_own ? "" : `from ${batch.owner}`, batch.is_running && "running", batch.waiting && `${batch.waiting} to review`, when];
  return make("li", {}, make("a", { href: pageOf(batch), dir: "auto" }, batch.name), " ", make("span", { className: "quiet" }, about.filter(Boolean).join(" · ")));
}

export function openBatches(_, signal) {
  return poll(signal, async () => {
    const { batches } = await call("batches");
    fill(byId("batch-list"), batches, () => batches.map(line));
    byId("no-batches").hidden = batches.length > 0;
    return 3000;
  }).ended;
}

export function openBatch(wanted, signal) {
  const batch = named(Object.fromEntries(wanted));
  const holder = byId("overview");
  let drawn;

  // The server renders the rows, with all text escaped.
  function draw(html) {
    const focused = holder.contains(document.activeElement) && document.activeElement.id;
    const scrolled = holder.querySelector(".scrolls")?.scrollLeft ?? 0;
    holder.innerHTML = drawn = html;
    holder.querySelector(".scrolls").scrollLeft = scrolled;
    if (focused) byId(focused)?.focus({ preventScroll: true });
  }

  const { wake, ended } = poll(signal, async () => {
    const began = Date.now();
    const seen = await call(`batch?${wanted}`);
    if (signal.aborted) return 0;
    if (seen.html !== drawn) draw(seen.html);
    say("batch-standing", seen.standing);
    say("to-review", `Review ${seen.waiting} ${seen.waiting === 1 ? "row" : "rows"}`);
    byId("batch-actions").hidden = false;
    byId("to-review").hidden = !seen.waiting;
    byId("stop-batch").hidden = !seen.may_stop;
    byId("go-on-batch").hidden = !seen.may_go_on;
    byId("promise").hidden = !seen.may_promise;
    return Math.max(seen.is_running ? 1000 : 3000, 4 * (Date.now() - began)); // a large batch leaves the server time for its work
  });

  async function act(control, route, more) {
    control.disabled = true;
    await call(`batch/${route}`, { ...batch, ...more }).finally(() => (control.disabled = false));
    wake();
  }

  if (holder.dataset.batch !== pageOf(batch)) {
    holder.replaceChildren();
    byId("batch-actions").hidden = byId("promise").hidden = true;
  }
  holder.dataset.batch = pageOf(batch);
  say("batch-name", batch.name);
  say("batch-standing", "");
  byId("to-review").href = `#review?${new URLSearchParams(batch)}`;
  byId("stop-batch").onclick = ({ target }) => act(target, "stop");
  byId("go-on-batch").onclick = ({ target }) => act(target, "resume");
  byId("report").onclick = () => download(`batch/report?${new URLSearchParams(batch)}`, `${batch.name} report.html`);
  byId("batch-actions").onclick = ({ target }) => target.dataset.format && downloadSheet(batch, target.dataset.format);
  byId("promise").onsubmit = instead(({ target, submitter }) => act(submitter, "promise", { accuracy: target.elements.percent.value / 100 }));
  return ended;
}
