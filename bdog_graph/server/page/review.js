// A review under way. Edits are tried on the server, which draws them, and sent with the decision.

import { dropDraft, loadDraft, saveDraft } from "./drafts.js";
import { editorFor, field } from "./editor.js";
import { byId, instead, make } from "./elements.js";
import { boxesFor } from "./fields.js";
import { Refused, call, run } from "./server.js";

export class Review {
  constructor(thread, view, draw, decided) {
    Object.assign(this, { thread, view, draw, decided });
    byId("add-entity").onsubmit = instead(async ({ target }) => {
      if (await this.add({ op: "add", entity: target.elements.entity.value })) target.reset();
    });
    byId("undo").onclick = () => this.tryEdits(this.draft.edits.slice(0, -1));
    byId("guidance").oninput = ({ target }) => this.keep({ guidance: target.value });
    byId("reviewer").oninput = ({ target }) => localStorage.setItem("reviewer", target.value.trim());
    for (const button of document.querySelectorAll("[data-action]")) {
      button.onclick = () => this.decide({ action: button.dataset.action });
    }
    byId("fields").onsubmit = instead(() => this.decide({ action: "approve" }));
    byId("set-answer").onsubmit = instead(({ target }) => this.decide({ answer: target.elements.answer.value }));
  }

  // The debate as it should be drawn: with any edits that were made before a reload.
  async restore(drawn) {
    const kept = await loadDraft(this.thread);
    this.draft = kept?.asked === drawn.asked ? kept : { asked: drawn.asked, edits: [], guidance: "" };
    if (kept && kept !== this.draft) await dropDraft(this.thread);
    if (!drawn.review) return drawn;
    byId("signed").hidden = !drawn.reviewer;
    byId("reviewer").value = drawn.reviewer ? localStorage.getItem("reviewer") || drawn.reviewer : "";
    byId("guidance").value = this.draft.guidance;
    byId("review-problem").textContent = drawn.review.error ?? "";
    for (const part of document.querySelectorAll(".needs-graph")) part.hidden = !drawn.graph;
    const changed = (name, text) => this.keep({ fields: { ...this.draft.fields, [name]: text } });
    const boxes = boxesFor(drawn.fields ?? [], this.draft.fields ?? {}, changed);
    byId("fields").replaceChildren(...boxes, make("button", { hidden: true })); // so that Enter sends it
    byId("set-answer").hidden = Boolean(drawn.fields);
    const options = Object.entries(drawn.options).map(([letter, text]) => [letter, `${letter}. ${text}`]);
    byId("set-answer").replaceChildren(
      field("Or give the answer yourself", "answer", "", options.length ? options : null),
      make("button", {}, "Set the answer"),
    );
    return this.draft.edits.length ? this.preview(this.draft.edits) : drawn;
  }

  show(drawn) {
    byId("undo").disabled = !this.draft.edits.length;
    for (const panel of drawn.graph ? document.querySelectorAll("[data-parts]") : []) {
      const controls = editorFor(JSON.parse(panel.dataset.parts), drawn.graph, (edit) => this.add(edit));
      panel.querySelector(".editor").replaceChildren(...controls);
    }
  }

  preview(edits) {
    return call(`debates/${this.thread}/view`, { edits });
  }

  keep(change) {
    return saveDraft(this.thread, Object.assign(this.draft, change));
  }

  add(edit) {
    const renamed = edit.op === "update" && !edit.attribute;
    const parts = edit.relation ? [edit.entity, edit.value, edit.target] : [edit.value];
    return this.tryEdits([...this.draft.edits, edit], renamed && JSON.stringify(parts));
  }

  async tryEdits(edits, chosen) {
    try {
      const drawn = await this.preview(edits);
      await this.keep({ edits });
      byId("review-problem").textContent = "";
      Object.assign(this.view, { step: undefined }, chosen && { item: chosen });
      this.draw(drawn);
      return true;
    } catch (error) {
      if (!(error instanceof Refused && error.status === 422)) throw error;
      byId("review-problem").textContent = error.message;
      byId("review-problem").scrollIntoView({ block: "nearest" });
      return false;
    }
  }

  async decide(ending) {
    const { edits, guidance, fields } = this.draft;
    const reviewer = byId("reviewer").value.trim() || null;
    if (this.sending) return;
    this.sending = true;
    await run(this.thread, { command: { resume: { edits, guidance, fields, reviewer, ...ending } } }).finally(() => (this.sending = false));
    this.view.step = undefined;
    byId("review").hidden = true;
    this.decided?.();
  }
}
