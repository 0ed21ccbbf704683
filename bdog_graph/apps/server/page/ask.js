// The form that starts a debate.

import { forgetQuestion, keepFiles, keepQuestion, keptQuestion } from "./question_draft.js";
import { button, byId, instead, make } from "./elements.js";
import { call } from "./server.js";

const form = byId("ask");
const TEXTS = ["kind", "question", "choices", "form", "context"];
const boxes = [...form.elements.review];
let files = [];
let key; // stays the same until something is changed, so that the server knows a question that is sent twice

const typed = () => ({
  ...Object.fromEntries(TEXTS.map((name) => [name, form.elements[name].value])),
  review: boxes.filter((box) => box.checked).map((box) => box.value),
  key,
});

function showKind() {
  for (const kind of ["question", "form"]) {
    const part = byId(`for-${kind}`);
    part.hidden = part.disabled = kind !== form.elements.kind.value;
  }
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
  const onerror = ({ target }) => target.remove(); // a browser cannot draw every kind that we read
  byId("chosen").replaceChildren(
    ...files.map((file) =>
      make("li", {}, make("img", { src: file.url, alt: file.name, onerror }),
        button(`Remove ${file.name}`, () => remove(file), { className: "link" })),
    ),
  );
}

const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`Cannot read ${file.name}.`));
    reader.readAsDataURL(file);
  });

async function add(chosen) {
  const added = await Promise.all([...chosen].map(async (file) => ({ name: file.name, url: await dataUrl(file) })));
  showFiles([...files, ...added]);
  form.elements.files.value = "";
  await keepFiles(files);
  await keep();
}

async function ask() {
  const { kind, question, choices, form: fields, context, review } = typed();
  const options = choices.split("\n").map((line) => line.trim()).filter(Boolean);
  const asked = kind === "form" ? { form: fields } : { question, choices: options };
  const { thread } = await call("ask", { ...asked, context, review, files, key });
  await forgetQuestion(key);
  location.hash = thread;
}

export async function openAsk() {
  const draft = (await keptQuestion()) ?? { kind: "question", review: [], files: [] };
  for (const name of TEXTS) form.elements[name].value = draft[name] ?? "";
  for (const box of boxes) box.checked = draft.review.includes(box.value);
  byId("ask-problem").textContent = "";
  key = draft.key;
  showFiles(draft.files);
  showKind();
}

form.oninput = (event) => (event.target.files ? add(event.target.files) : keep());
form.onsubmit = instead(async ({ submitter }) => {
  submitter.disabled = true;
  try {
    await ask();
  } catch (error) {
    if (error.status === 401) throw error;
    byId("ask-problem").textContent = error.message;
  } finally {
    submitter.disabled = false;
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
