// One debate, redrawn whenever the server has more of it.

import { saveTyped } from "./editor.js";
import { button, byId, make } from "./elements.js";
import { offerActions, showAbout } from "./managing.js";
import { poll } from "./polling.js";
import { showProgress } from "./progress.js";
import { Review } from "./review.js";
import { call, localCopy } from "./server.js";

// In milliseconds. A key or a click that comes sooner was meant for whatever was shown before.
const TIME_TO_SEE = 350;
const FEW_PAGES = 16;
const NO_PICTURE = "A picture could not be loaded, so this cannot be decided yet. Trying again…";

function clear() {
  byId("debate").replaceChildren();
  for (const name of ["about", "follow-up", "unsent", "review", "overtaken"]) byId(name).hidden = true;
  byId("review-problem").textContent = "";
  showProgress();
}

// The queue passes `hooks`. `opened` hears when the debate can be decided, and `sent` when it was.
// With `corrects`, a finished debate opens ready to be corrected.
export function openDebate(thread, signal, hooks = {}) {
  const holder = byId("debate");
  const view = JSON.parse(sessionStorage.getItem(thread)) ?? {};
  const copies = []; // of the pictures
  const review = new Review(thread, { view, draw, correct, sent, overtaken });
  let shown;
  let offered; // the request that the reader is looking at, and has not decided
  let corrects = hooks.corrects;
  let isOvertaken = false;
  let decisions = 0;

  // The server renders the debate, with all text escaped, just as it does for the offline page.
  function draw(drawn) {
    if (signal.aborted) return;
    const focused = holder.contains(document.activeElement) && document.activeElement;
    const restoreTyped = saveTyped();
    holder.innerHTML = drawn.html;
    loadPictures();
    if (drawn.request || (corrects && drawn.status === "done")) review.attach(drawn);
    restoreTyped();
    showDebate(holder.firstElementChild, view, () => {
      sessionStorage.setItem(thread, JSON.stringify(view));
      if (wantedPictures().some((image) => !image.src)) loadPictures();
    });
    if (!focused) return;
    const again = focused.id ? byId(focused.id) : holder.querySelector("[data-details]:not([hidden]) input");
    (again ?? holder.querySelector("[aria-selected=true]"))?.focus({ preventScroll: true });
  }

  // Of a long document, only the pages with a doubt's close-up or a ground, and those that are turned to.
  function wantedPictures() {
    const images = [...holder.querySelectorAll(".pictures img")];
    if (images.length <= FEW_PAGES) return images;
    const marked = [...holder.querySelectorAll(".close-up")].map((each) => Number(each.dataset.image));
    const page = view.page ?? marked[0] ?? 0;
    return images.filter((_, number) => marked.includes(number) || Math.abs(number - page) <= 1);
  }

  // Whether they are all on the screen. Calling it again retries those that failed.
  async function loadPictures() {
    const ends = await Promise.allSettled(wantedPictures().map(async (image) => {
      const { number } = image.dataset;
      try {
        const copy = await (copies[number] ??= localCopy(`${thread}/images/${number}`));
        if (image.src !== copy) image.src = copy;
        await image.decode();
      } catch (error) {
        delete copies[number];
        throw error;
      }
    }));
    return ends.every(({ status }) => status === "fulfilled");
  }

  function correct() {
    corrects = true;
    draw(shown);
    polling.wake();
  }

  function withdraw() {
    offered = undefined;
    review.setOpen(false);
    byId("review").hidden = true;
  }

  function sent(drawn) {
    if (signal.aborted) return;
    decisions += 1;
    corrects = false;
    view.step = undefined;
    withdraw();
    hooks.sent ? hooks.sent(drawn) : polling.wake();
  }

  // The screen stays as it is, with the reader's changes, until they ask to see what came next.
  function overtaken(why) {
    if (signal.aborted) return;
    isOvertaken = true;
    review.setOpen(false);
    const goOn = () => {
      isOvertaken = false;
      byId("overtaken").hidden = true;
      withdraw();
      polling.wake();
    };
    byId("overtaken").replaceChildren(make("p", {}, review.draft.wasSent ? why : `${why} Nothing of yours was sent.`), button("Show it as it is now", goOn));
    byId("overtaken").hidden = false;
    hooks.overtaken?.();
  }

  async function offer() {
    byId("review").hidden = false;
    offered = shown.request;
    const isSeen = await loadPictures();
    const problem = byId("review-problem");
    if (signal.aborted) return;
    if (!isSeen) return (problem.textContent = NO_PICTURE);
    if (problem.textContent === NO_PICTURE) problem.textContent = "";
    await new Promise((resolve) => setTimeout(resolve, TIME_TO_SEE));
    if (signal.aborted || isOvertaken) return;
    review.setOpen(true);
    hooks.opened?.(review, shown);
  }

  async function look() {
    if (isOvertaken || review.isSending) return 300;
    const before = decisions;
    // A reply that crossed with the reader's own decision is about what they have just decided.
    const isLate = () => signal.aborted || review.isSending || decisions !== before;
    let seen;
    try {
      seen = await call(`${thread}/view`, { unless: shown?.version, request: offered });
    } catch (error) {
      if (error.kind === "missing" && shown && !signal.aborted) {
        clear();
        await review.abandon();
        error.message = "This debate has been deleted, or no longer waits for review and so is not yours to see.";
      }
      if (error.kind !== "stale") throw error;
      if (!isLate()) overtaken(error.message);
      return 300;
    }
    if (isLate()) return 0;
    if (seen.html) {
      withdraw();
      draw(await review.take(seen));
      shown = seen;
      if (signal.aborted) return 0;
    }
    byId("about").hidden = !shown;
    byId("correct").hidden = shown?.status !== "done" || Boolean(corrects);
    byId("follow-up").hidden = shown?.status !== "done" || Boolean(corrects) || !seen.is_own || Boolean(hooks.sent);
    showAbout(thread, seen);
    showProgress(seen, shown?.status);
    const isToDecide = shown?.request ? !seen.running : corrects && shown?.status === "done";
    if (isToDecide && !review.isOpen) await offer();
    return seen.running || seen.is_queued ? 500 : 1000;
  }

  clear();
  withdraw();
  signal.addEventListener("abort", () => {
    clear();
    review.setOpen(false);
    copies.forEach((copy) => copy.then(URL.revokeObjectURL, () => {}));
  });
  const polling = poll(signal, look);
  offerActions(thread, polling.wake);
  byId("correct").onclick = correct;
  return polling.ended;
}
