// A decision in the making: on the request that a debate waits with, or to correct its answer.
// Edits are tried on the server, which draws them, and are sent with the decision.

import { dropDraft, loadDraft, saveDraft } from "./drafts.js";
import { editorFor, field, pointOutTyped } from "./editor.js";
import { byId, instead } from "./elements.js";
import { addBoxes, offerFor, showRules } from "./fields.js";
import { givenName, isNamed, reviewerName } from "./reader.js";
import { Refused, call, rememberShown } from "./server.js";
import { changesIn, showUnsent } from "./unsent.js";

// People who share a browser without tokens are told apart by the names that they give.
export const draftsOf = (thread) => [thread, `unsent ${thread}`].map((name) => [name, givenName()].filter(Boolean).join(" "));

const blank = (subject) => ({ subject, edits: [], guidance: "", answer: "", fields: {} });

export class Review {
  isOpen = false; // only while the reviewer can see all that they would be deciding
  editing = Promise.resolve(true);

  // `page` has the `view` of the debate, can `draw` it or open it to `correct`, and hears of a decision `sent` or `overtaken`.
  constructor(thread, page) {
    Object.assign(this, { thread, page });
    byId("add-entity").reset();
    byId("add-entity").onsubmit = instead(({ target }) => this.add({ op: "add", entity: target.elements.entity.value }, () => target.reset()));
    byId("undo").onclick = () => this.edit((edits) => edits.slice(0, -1));
    byId("guidance").oninput = ({ target }) => this.keep({ guidance: target.value });
    byId("own-answer").oninput = ({ target }) => this.keep({ answer: target.value.trim() });
    byId("decide").onsubmit = instead(() => this.decide());
    for (const control of document.querySelectorAll("[data-action]")) control.onclick = () => this.decide({ action: control.dataset.action });
  }

  get draftName() {
    return draftsOf(this.thread)[0];
  }

  get unsentName() {
    return draftsOf(this.thread)[1];
  }

  // Takes a new version of the debate, and gives it back as it should be drawn: with the draft's edits.
  async take(drawn) {
    this.drawn = drawn;
    const subject = drawn.request ?? drawn.stage;
    const kept = await loadDraft(this.draftName);
    const isCurrent = kept?.subject === subject;
    this.draft = isCurrent ? kept : blank(subject);
    if (kept && !isCurrent) {
      const wasTaken = kept.wasSent && (drawn.deciders[kept.subject] ?? reviewerName()) === reviewerName();
      await (wasTaken ? dropDraft(this.draftName) : this.setAside(kept));
    }
    await this.offerUnsent();
    this.fillControls();
    return this.draft.edits.length ? this.preview(this.draft.edits) : drawn;
  }

  async setAside(draft) {
    if (changesIn(draft).length) await saveDraft(this.unsentName, draft);
    await dropDraft(this.draftName);
  }

  // For a debate that the reader may no longer see.
  async abandon() {
    if (!this.draft.wasSent) await this.setAside(this.draft);
    this.drawn = {};
    await this.offerUnsent();
  }

  async offerUnsent() {
    const name = this.unsentName;
    const unsent = await loadDraft(name);
    const discard = () => dropDraft(name).then(() => showUnsent());
    const use = async () => {
      if (!this.drawn.request) this.page.correct();
      if (!(await this.edit((edits) => [...edits, ...unsent.edits]))) return;
      await this.keep({ guidance: this.drawn.request ? unsent.guidance : "", answer: unsent.answer, fields: unsent.fields });
      this.fillControls();
      await this.edit((edits) => edits);
      await discard();
    };
    const canTake = this.drawn.request || (this.drawn.status === "done" && (unsent?.answer || Object.keys(unsent?.fields ?? {}).length));
    showUnsent(unsent, canTake && (this.drawn.graph || !unsent?.edits.length) && use, discard);
  }

  fillControls() {
    const { graph, fields, options } = this.drawn;
    const choices = Object.entries(options).map(([letter, text]) => [letter, `${letter}. ${text}`]);
    const box = field(this.drawn.request ? "or answer" : "to", "answer", "", choices.length ? choices : null);
    Object.assign(box.control, { required: false, value: this.draft.answer, ariaLabel: "Your own answer" });
    byId("own-answer").replaceChildren(...(fields ? [] : [box, offerFor(box.control, this.drawn.offered)]));
    byId("graph-tools").hidden = !graph;
    byId("guidance").value = this.draft.guidance;
    byId("review-problem").textContent = "";
    this.nameButton();
  }

  // The button says what it will send.
  nameButton() {
    const { answer } = this.draft;
    const count = this.drawn.fields?.length; // some of them may be below the edge of the screen
    const what = `${count > 1 ? ` all ${count} fields` : ""}${changesIn(this.draft).length ? " with my changes" : ""}`;
    const approval = answer ? `Answer ${answer}` : `Approve${what}`;
    byId("approve").textContent = this.drawn.request ? approval : "Correct it";
  }

  // Puts the controls into a debate that has just been drawn.
  attach(drawn) {
    byId("undo").disabled = !this.draft.edits.length;
    for (const panel of drawn.graph ? document.querySelectorAll("[data-parts]") : []) {
      const controls = editorFor(JSON.parse(panel.dataset.parts), drawn.graph, (...edit) => this.add(...edit));
      panel.querySelector(".editor").replaceChildren(...controls);
    }
    const changed = (name, text) => {
      const pairs = Object.entries({ ...this.draft.fields, [name]: text });
      const kept = this.keep({ fields: Object.fromEntries(pairs.filter(([, value]) => value !== undefined)) });
      this.tryRules();
      return kept;
    };
    addBoxes(drawn.fields ?? [], this.draft.fields, changed, () => this.decide());
    this.tryRules();
  }

  // The server works the rules out, once the reviewer pauses. A value that it refuses is shown there too.
  tryRules() {
    clearTimeout(this.pause);
    if (!this.drawn.has_rules) return showRules([]);
    const pause = (this.pause = setTimeout(async () => {
      const { rules } = await call(`${this.thread}/rules`, { fields: this.draft.fields }).catch((error) => ({ rules: [{ holds: false, says: error.message }] }));
      if (this.pause === pause) showRules(rules);
    }, 150));
  }

  setOpen(isOpen) {
    this.isOpen = isOpen;
    if (!isOpen) clearTimeout(this.pause), (this.pause = undefined), showRules([]);
    byId("review").disabled = !isOpen;
  }

  preview(edits) {
    return call(`${this.thread}/view`, { edits, request: this.drawn.request });
  }

  keep(change) {
    Object.assign(this.draft, change, { wasSent: false });
    if (this.drawn.request) rememberShown(this.thread, this.drawn.request);
    this.nameButton();
    return saveDraft(this.draftName, this.draft);
  }

  add(edit, clear) {
    const renamed = edit.op === "update" && !edit.attribute;
    const parts = edit.relation ? [edit.entity, edit.value, edit.target] : [edit.value];
    return this.edit((edits) => [...edits, edit], () => {
      clear();
      if (renamed) this.page.view.item = JSON.stringify(parts);
    });
  }

  // Edits are tried one after another, so that a quick second one cannot replace the first.
  edit(change, taken) {
    const attempt = async () => {
      const edits = change(this.draft.edits);
      const drawn = await this.preview(edits);
      await this.keep({ edits });
      byId("review-problem").textContent = "";
      taken?.();
      this.page.view.step = undefined;
      this.page.draw(drawn);
      return true;
    };
    const mine = this.editing.then(attempt).catch((error) => this.explain(error));
    this.editing = mine;
    return mine.finally(() => this.editing === mine && (this.editing = Promise.resolve(true)));
  }

  explain(error) {
    if (error.kind === "stale") this.page.overtaken(error.message);
    else byId("review-problem").textContent = error.message;
    return false;
  }

  // Why what is on the screen cannot be sent whole, if it cannot.
  objection({ action, answer }) {
    if (action && answer) return "You have given an answer, which ends the debate. Send that, or clear it first.";
    if (!this.drawn.request && !answer && !Object.keys(this.draft.fields).length) return "Nothing is changed yet.";
    return pointOutTyped();
  }

  async decide(ending = {}) {
    if (!this.isOpen || this.isSending) return;
    this.isSending = true;
    try {
      if ((await this.editing) && (await isNamed()) && this.isOpen) await this.send(ending);
    } catch (error) {
      this.explain(error);
    } finally {
      this.isSending = false;
    }
  }

  async send(ending) {
    const { edits, guidance, fields, answer } = this.draft;
    const { request, stage } = this.drawn;
    const decision = { edits, guidance, fields, answer: answer || null, reviewer: givenName(), ...ending };
    byId("review-problem").textContent = this.objection(decision) ?? "";
    if (byId("review-problem").textContent) return;
    // The draft stays until the record shows the decision, since the reply or the run may be lost.
    const mark = (wasSent) => changesIn(Object.assign(this.draft, { wasSent })).length && saveDraft(this.draftName, this.draft);
    const { wasSent } = this.draft;
    await mark(true);
    try {
      await (request ? call(`${this.thread}/decide`, { ...decision, request }) : call(`${this.thread}/correct`, { decision, seen: stage }));
    } catch (error) {
      if (error instanceof Refused) await mark(wasSent);
      throw error;
    }
    this.page.sent(this.drawn);
  }
}
