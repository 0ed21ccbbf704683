// The form that starts a debate.

import { dropDraft, loadDraft, saveDraft } from "./drafts.js";
import { byId, instead, make } from "./elements.js";
import { call, run } from "./server.js";

const form = byId("ask");
const TEXTS = ["question", "choices", "context"];
const boxes = [...form.elements.review];
let images = [];

const typed = () => ({
  ...Object.fromEntries(TEXTS.map((name) => [name, form.elements[name].value])),
  review: boxes.filter((box) => box.checked).map((box) => box.value),
  images,
});
const keep = () => saveDraft("question", typed());

function showImages(chosen) {
  images = chosen;
  const remove = (image) => (showImages(images.filter((other) => other !== image)), keep());
  byId("chosen").replaceChildren(
    ...images.map((image) =>
      make("li", {}, make("img", { src: image.url, alt: image.name }),
        make("button", { type: "button", className: "link", onclick: () => remove(image) }, `Remove ${image.name}`)),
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

async function add(files) {
  const added = await Promise.all([...files].map(async (file) => ({ name: file.name, url: await dataUrl(file) })));
  showImages([...images, ...added]);
  form.elements.files.value = "";
  await keep();
}

async function ask() {
  const { question, choices, context, review } = typed();
  const options = choices.split("\n").map((line) => line.trim()).filter(Boolean);
  const input = { question, context, choices: options, images: images.map((image) => image.url) };
  const { thread_id: thread } = await call("threads", {});
  await run(thread, { input, context: review.length ? { review } : {} });
  // The form is kept until the server has taken the question, in case it refuses an image.
  await saveDraft("question", { ...typed(), sentAs: thread });
  location.hash = thread;
}

export async function forgetQuestion(thread) {
  if ((await loadDraft("question"))?.sentAs === thread) await dropDraft("question");
}

export async function openAsk() {
  const draft = (await loadDraft("question")) ?? { review: [], images: [] };
  for (const name of TEXTS) form.elements[name].value = draft[name] ?? "";
  for (const box of boxes) box.checked = draft.review.includes(box.value);
  showImages(draft.images);
}

form.oninput = (event) => (event.target.files ? add(event.target.files) : keep());
form.onsubmit = instead(async (event) => {
  event.submitter.disabled = true;
  await ask().finally(() => (event.submitter.disabled = false));
});
addEventListener("dragover", (event) => event.preventDefault());
for (const [name, field] of [["drop", "dataTransfer"], ["paste", "clipboardData"]]) {
  addEventListener(name, (event) => {
    if (!event[field].files.length) return;
    event.preventDefault();
    if (!byId("home").hidden) return add(event[field].files);
  });
}
