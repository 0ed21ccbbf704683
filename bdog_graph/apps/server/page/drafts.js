// What the reader has typed and not yet sent. Images are too large for localStorage.

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const opening = indexedDB.open("bdog");
opening.onupgradeneeded = () => opening.result.createObjectStore("drafts");
const database = settled(opening);
const drafts = async () => (await database).transaction("drafts", "readwrite").objectStore("drafts");

// Several people may use one browser, so every draft is kept under its writer's name.
let writer;

export async function keepDraftsFor(name) {
  writer = name;
  await settled((await drafts()).delete(IDBKeyRange.upperBound([], true))); // those with no writer
}

export const draftNames = async () => (await settled((await drafts()).getAllKeys(IDBKeyRange.bound([writer], [writer, []])))).map(([, name]) => name);
export const loadDraft = async (name) => settled((await drafts()).get([writer, name]));
export const saveDraft = async (name, value) => settled((await drafts()).put(value, [writer, name]));
export const dropDraft = async (name) => settled((await drafts()).delete([writer, name]));
export const dropDrafts = async () => settled((await drafts()).delete(IDBKeyRange.bound([writer], [writer, []])));
