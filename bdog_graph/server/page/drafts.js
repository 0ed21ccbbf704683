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

export const loadDraft = async (name) => settled((await drafts()).get(name));
export const saveDraft = async (name, value) => settled((await drafts()).put(value, name));
export const dropDraft = async (name) => settled((await drafts()).delete(name));
