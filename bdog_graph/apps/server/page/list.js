// The stored debates, a page at a time. The address holds the search, so Back returns to it.

import { byId, fill, instead, make } from "./elements.js";
import { poll } from "./polling.js";
import { givenName } from "./reader.js";
import { call, localCopy } from "./server.js";

const STANDING = { running: "Running", waiting: "Waiting for review", unfinished: "Stopped before the end", failed: "Failed" };
const filters = byId("filters");
const thumbnails = new Map();

function addressWith(wanted, changes) {
  const pairs = Object.entries({ ...Object.fromEntries(wanted), page: "", ...changes });
  return `#?${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

function thumbnail({ thread, has_picture: hasPicture }) {
  const holder = make("div", { className: "thumbnail" });
  if (hasPicture && !thumbnails.has(thread)) thumbnails.set(thread, localCopy(`${thread}/thumbnail`));
  thumbnails.get(thread)?.then((src) => holder.append(make("img", { src, alt: "" })), () => thumbnails.delete(thread));
  return holder;
}

function row(debate, wanted) {
  const { thread, status, question, answer, files, batch, reviewers, changed, assurance } = debate;
  const when = new Date(changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const inBatch = batch && make("a", { href: addressWith(wanted, { batch }) }, batch);
  const about = [files.join(", "), inBatch, reviewers.length && `decided by ${reviewers.join(", ")}`, when].filter(Boolean);
  return make("li", {}, thumbnail(debate), make("div", {},
    make("a", { href: `#${thread}`, dir: "auto" }, question),
    make("span", { className: status }, ...(assurance ? [make("span", { className: `assurance ${assurance}` }, assurance), " "] : []), make("bdi", {}, STANDING[status] ?? answer)),
    make("span", { className: "quiet" }, ...about.flatMap((part) => [" · ", part]).slice(1))));
}

function draw({ debates, more }, wanted) {
  const page = Number(wanted.get("page") ?? 1);
  const link = (text, changes) => make("a", { href: addressWith(wanted, changes) }, text);
  const batch = wanted.get("batch");
  byId("debates").dataset.none = wanted.size ? "No debate matches." : "No debates yet.";
  fill(byId("debates"), [debates, `${wanted}`], () => debates.map((debate) => row(debate, wanted)));
  fill(byId("of-batch"), `${wanted}`, () => (batch ? [`Only the batch ${batch}. `, link("Show all", { batch: "" })] : []));
  fill(byId("pages"), [more, `${wanted}`], () => [page > 1 && link("Newer", { page: page - 1 }), more && link("Older", { page: page + 1 })].filter(Boolean));
}

export function openList(wanted, signal) {
  const place = history.state?.place;
  let isDrawn = false;
  for (const box of filters.elements) box.value = wanted.get(box.name) ?? "";
  byId("home").classList.toggle("filtered", wanted.size > 0);
  const { wake, ended } = poll(signal, async () => {
    const asked = wanted;
    const found = await call(`list?${asked}&${new URLSearchParams({ reviewer: givenName() ?? "" })}`);
    if (signal.aborted || asked !== wanted) return 0;
    draw(found, wanted);
    sessionStorage.setItem("list", location.hash); // to come back to after deleting a debate
    if (!isDrawn) scrollTo(0, place ?? 0);
    isDrawn = true;
    return 2000;
  });

  filters.onsubmit = instead(wake);
  filters.oninput = () => {
    history.replaceState(null, "", addressWith(wanted, Object.fromEntries(new FormData(filters))));
    wanted = new URLSearchParams(location.hash.slice(2));
    wake();
  };
  byId("home").onclick = () => history.replaceState({ place: scrollY }, "");
  return ended;
}
