// The form that starts a debate.

import { forgetQuestion, keepFiles, keepQuestion, keptQuestion } from "./question_draft.js";
import { button, byId, instead, make } from "./elements.js";
import { call } from "./server.js";
import { startBatch } from "./upload.js";

const form = byId("ask");
const TEXTS = ["kind", "question", "choices", "form", "context", "several", "name"];
const MOST_PREVIEWS = 12;
const EXAMPLES = [
  ["A chart", "chart.png", { question: "Which fruit sold most?" }],
  ["Two magnets", "magnets.png", { question: "Will these magnets attract or repel each other?", choices: "attract\nrepel" }],
  ["A receipt", "receipt.png", { kind: "form", form: "seller: Who issued this receipt?\ntotal:\n  question: What is the total?\n  type: number" }],
];
const boxes = [...form.elements.review];
let files = [];
let key; // stays the same until something is changed, so that the server knows a question that is sent twice

const typed = () => ({
  ...Object.fromEntries(TEXTS.map((name) => [name, form.elements[name].value])),
  review: boxes.filter((box) => box.checked).map((box) => box.value),
  key,
});

const isBatch = () => files.length > 1 && form.elements.several.value === "batch";

function showKind() {
  for (const kind of ["question", "form"]) {
    const part = byId(`for-${kind}`);
    part.hidden = part.disabled = kind !== form.elements.kind.value;
  }
  byId("for-several").hidden = byId("for-several").disabled = files.length < 2;
  byId("for-batch").hidden = !isBatch();
  byId("send").textContent = isBatch() ? "See the estimate" : "Ask";
  byId("examples").hidden = files.length > 0;
  for (const part of form.querySelectorAll("details")) part.open ||= Boolean(part.querySelector(":checked") || part.querySelector("textarea")?.value);
}

function keep() {
  byId("ask-problem").textContent = "";
  showKind();
  key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return keepQuestion(typed());
}

function showFiles(chosen) {
  files = chosen;
  const remove = (file) => (showFiles(files.filter((other) => other !== file)), keepFiles(files).then(keep));
  const removeAll = () => (showFiles([]), keepFiles(files).then(keep));
  const preview = ({ name, blob }) => {
    const [src, release] = [URL.createObjectURL(blob), () => URL.revokeObjectURL(src)];
    // A browser cannot draw every kind that we read.
    return make("img", { src, alt: name, onload: release, onerror: ({ target }) => (target.remove(), release()) });
  };
  const each = (file) => make("li", {}, preview(file), button(`Remove ${file.name}`, () => remove(file), { className: "link" }));
  const all = make("li", {}, button(`Remove all ${files.length} files`, removeAll, { className: "link" }));
  byId("chosen").replaceChildren(...(files.length > MOST_PREVIEWS ? [all] : files.map(each)));
}

const dataUrl = ({ name, blob }) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`Cannot read ${name}.`));
    reader.readAsDataURL(blob);
  });

async function add(chosen) {
  showFiles([...files, ...[...chosen].map((blob) => ({ name: blob.name, blob }))]);
  form.elements.files.value = "";
  await keepFiles(files);
  await keep();
}

async function tryExample(name, texts) {
  const picture = await (await fetch(`page/examples/${name}`)).blob();
  for (const [box, text] of Object.entries({ kind: "question", choices: "", ...texts })) form.elements[box].value = text;
  await add([new File([picture], name, { type: picture.type })]);
  byId("send").focus();
}

async function ask() {
  const { kind, question, choices, form: fields, context, review, name } = typed();
  const options = choices.split("\n").map((line) => line.trim()).filter(Boolean);
  const asked = { ...(kind === "form" ? { form: fields } : { question, choices: options }), context, review };
  const encoded = () => Promise.all(files.map(async (file) => ({ name: file.name, url: await dataUrl(file) })));
  const address = isBatch() ? await startBatch({ ...asked, name: name || "Batch" }, files) : (await call("ask", { ...asked, files: await encoded(), key })).thread;
  if (!address) return;
  await forgetQuestion(key);
  location.hash = address;
}

export async function openAsk() {
  const draft = (await keptQuestion()) ?? { kind: "question", review: [], files: [] };
  form.reset();
  for (const name of TEXTS) form.elements[name].value = draft[name] ?? "";
  for (const box of boxes) box.checked = draft.review.includes(box.value);
  byId("ask-problem").textContent = "";
  key = draft.key;
  showFiles(draft.files.filter((file) => file.blob));
  showKind();
}

byId("examples").append(...EXAMPLES.map(([label, name, texts]) => button(label, () => tryExample(name, texts))));
form.oninput = async ({ target }) => {
  if (target.name === "files") return add(target.files);
  if (target.name === "formFile" && target.files.length) form.elements.form.value = await target.files[0].text();
  // A batch is too large to read through, so its doubts go to a person unless they say otherwise.
  if (target.name === "several" && isBatch()) boxes.find((box) => box.value === "unsure").checked = true;
  return keep();
};
form.onsubmit = instead(async ({ submitter }) => {
  submitter.disabled = true;
  try {
    await ask();
  } catch (error) {
    if (error.status === 401) throw error;
    byId("ask-problem").textContent = error.message;
  } finally {
    submitter.disabled = false;
    if (document.activeElement === document.body) submitter.focus();
  }
});
addEventListener("dragover", (event) => event.preventDefault());
for (const [name, field] of [["drop", "dataTransfer"], ["paste", "clipboardData"]]) {
  addEventListener(name, (event) => {
    if (!event[field].files.length) return;
    event.preventDefault();
    if (!byId("home").hidden) return add(event[field].files);
  });
}
