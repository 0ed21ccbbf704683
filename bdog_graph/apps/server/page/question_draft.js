// A question that has not been asked yet. Each tab has its own, and a new tab starts from the latest.
// Its files are stored apart, since writing them again at every key would be slow.

import { draftNames, dropDraft, loadDraft, saveDraft } from "./drafts.js";

const KEPT_FOR = 7 * 24 * 3600 * 1000;
const tab = sessionStorage.getItem("tab") ?? String(Math.random());
sessionStorage.setItem("tab", tab);

export const keepQuestion = (typed) => saveDraft(`question ${tab}`, { ...typed, tab, time: Date.now() });
export const keepFiles = (files) => saveDraft(`files ${tab}`, files);
const drop = (draft) => Promise.all([`question ${draft.tab}`, `files ${draft.tab}`].map(dropDraft));

async function questions() {
  const names = (await draftNames()).filter((name) => name.startsWith("question "));
  return (await Promise.all(names.map(loadDraft))).filter(Boolean).sort((one, other) => other.time - one.time);
}

export async function keptQuestion() {
  const all = await questions();
  const isOld = (draft) => Date.now() - draft.time > KEPT_FOR;
  await Promise.all(all.filter(isOld).map(drop));
  const isNewTab = !sessionStorage.getItem("has asked");
  const draft = all.find((each) => !isOld(each) && each.tab === tab) ?? all.find((each) => isNewTab && !isOld(each));
  if (!draft) return;
  const files = (await loadDraft(`files ${draft.tab}`)) ?? [];
  if (draft.tab !== tab) await keepFiles(files).then(() => keepQuestion(draft));
  return { ...draft, files };
}

// Another tab's goes too, if it is the very one that was asked.
export async function forgetQuestion(key) {
  sessionStorage.setItem("has asked", "yes");
  await Promise.all((await questions()).filter((each) => each.tab === tab || each.key === key).map(drop));
}
