// One debate, redrawn whenever the server has more of it.

import { forgetQuestion } from "./ask.js";
import { byId } from "./elements.js";
import { poll } from "./polling.js";
import { Review } from "./review.js";
import { call, request, run } from "./server.js";

// `hooks.shown` hears when it can be judged, and `hooks.decided` when a decision has been sent.
export async function openDebate(thread, signal, hooks = {}) {
  const holder = byId("debate");
  const view = JSON.parse(sessionStorage.getItem(thread)) ?? {};
  const pictures = [];
  const review = new Review(thread, view, draw, hooks.decided);
  let shown;
  let loading;

  async function fillPicture(image) {
    pictures[image.dataset.number] ??= request(`debates/${thread}/images/${image.dataset.number}`)
      .then((response) => response.blob())
      .then(URL.createObjectURL);
    image.src = await pictures[image.dataset.number];
    await image.decode().catch(() => {}); // it may have been drawn over meanwhile
  }

  // The server renders the debate, with all text escaped, just as it does for the offline page.
  function draw(drawn) {
    if (signal.aborted) return;
    const focused = holder.contains(document.activeElement) && document.activeElement;
    holder.innerHTML = drawn.html;
    loading = Promise.all([...holder.querySelectorAll("img")].map(fillPicture));
    review.show(drawn);
    showDebate(holder.firstElementChild, view, () => sessionStorage.setItem(thread, JSON.stringify(view)));
    if (!focused) return;
    const again = focused.id ? byId(focused.id) : holder.querySelector("[data-details]:not([hidden]) input");
    (again ?? holder.querySelector("[aria-selected=true]"))?.focus({ preventScroll: true });
  }

  async function look() {
    const { status, error } = await call(`threads/${thread}`);
    const busy = status === "busy";
    const drawn = await call(`debates/${thread}/view`, { unless: shown?.version });
    if (signal.aborted) return 0;
    if (drawn.html) {
      shown = drawn;
      await forgetQuestion(thread);
      draw(await review.restore(drawn));
      await loading;
      if (signal.aborted) return 0;
    }
    const refused = !shown && status === "error" && `This question was not taken. ${error?.message ?? ""}`;
    byId("standing").textContent = busy ? "The debate is running…" : refused || "";
    byId("go-on").hidden = busy || !["failed", "unfinished"].includes(shown?.status);
    byId("review").hidden = busy || !shown?.review;
    if (shown && !busy) hooks.shown?.(review, shown);
    return busy || byId("review").hidden ? 500 : 1000;
  }

  holder.replaceChildren();
  for (const name of ["review", "go-on"]) byId(name).hidden = true;
  byId("go-on").onclick = () => run(thread, { input: null });
  await poll(signal, look);
}
