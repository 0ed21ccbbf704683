// Calls to the page's own routes, with the reader's token.

export class Refused extends Error {
  constructor(status, message, kind) {
    super(message);
    Object.assign(this, { status, kind });
  }
}

export class Unreachable extends Error {
  message = "The server cannot be reached.";
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
};

// A reviewer who has typed something for a request may open its debate even after another decides it.
export const rememberShown = (thread, id) => sessionStorage.setItem(`shown ${thread}`, id);

async function request(path, body, options) {
  const headers = { "content-type": "application/json", ...(token.get() && { authorization: `Bearer ${token.get()}` }) };
  headers["x-shown-request"] = sessionStorage.getItem(`shown ${path.split("/")[0]}`) ?? "";
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`debates/${path}`, { headers, ...post, ...options }).catch(() => {
    throw new Unreachable();
  });
  if (response.ok) return response;
  // Only our own refusals, which have a kind, are worded for the reader.
  const { detail, kind } = await response.json().catch(() => ({}));
  throw new Refused(response.status, kind ? detail : `The server could not do that (error ${response.status}).`, kind);
}

export const sendFile = (path, { blob }) => request(path, undefined, { method: "POST", body: blob });
export const call = async (...parts) => (await request(...parts)).json();

// An address for an <img>, which cannot send a token itself.
export const localCopy = async (path) => URL.createObjectURL(await (await request(path)).blob());

// Returns the response's headers.
export async function download(path, name) {
  const response = await request(path);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name + (response.headers.get("x-ending") ?? "") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  return response.headers;
}
