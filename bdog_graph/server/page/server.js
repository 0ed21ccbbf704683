// Calls to the server's own API, with the reader's token.

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => (value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token")),
};

export async function request(path, body) {
  const headers = token.get() ? { authorization: `Bearer ${token.get()}` } : {};
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, { headers: { ...headers, "content-type": "application/json" }, ...post });
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw new Refused(response.status, said.detail ?? `The server answered ${response.status}.`);
}

export const call = async (path, body) => (await request(path, body)).json();

// The run belongs to the server, so it goes on if the page is closed.
export const run = (thread, fields) =>
  call(`threads/${thread}/runs`, { assistant_id: "bdog", multitask_strategy: "reject", ...fields });
