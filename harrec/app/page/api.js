// Ask the server. Addresses are relative, so they carry the token.

export class Refusal extends Error {
  /** `mayPass` says whether the same request could succeed later: the disk was full, or the server was away. */
  constructor(message, mayPass) {
    super(message);
    this.mayPass = mayPass;
  }
}

async function request(address, options) {
  let response;
  try {
    response = await fetch(`api/${address}`, options);
  } catch {
    throw new Refusal("harrec does not answer.", true);
  }
  if (response.ok) return response;
  const isJson = response.headers.get("content-type") === "application/json";
  throw new Refusal(isJson ? (await response.json()).error : await response.text(), response.status !== 400);
}

export async function get(what, query = {}) {
  return (await request(`${what}?${new URLSearchParams(query)}`)).json();
}

export async function getBytes(what, query) {
  return (await request(`${what}?${new URLSearchParams(query)}`)).arrayBuffer();
}

export async function post(what, body) {
  return (await request(what, { method: "POST", body: JSON.stringify(body) })).json();
}
