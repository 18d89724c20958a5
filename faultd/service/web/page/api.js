// The daemon's routes. They are relative, so the page also works under a reverse proxy's path.

const TIMEOUT_MS = 60_000; // the first layout of a large network is slow
const GLANCE_MS = 2000;
const CANNOT_SAVE = 507;

/** The daemon answered, and said no. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export class PasswordNeeded extends Error {}

/** Without the `user:password@` that the page may have been opened with, which `fetch` refuses. */
export const urlOf = (path) => new URL(path, location.origin + location.pathname).href;

export function routeUrl(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return urlOf(`api/v1/${route}?${new URLSearchParams(given)}`);
}

async function request(url, options) {
  const reply = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  if (reply.ok) return reply.json();
  if (reply.status === 401) throw new PasswordNeeded("The password is missing or wrong.");
  const isRefusal = reply.status < 500 || reply.status === CANNOT_SAVE;
  if (isRefusal) throw new Refusal((await reply.json()).error, reply.status);
  throw new Error(`HTTP status ${reply.status}`);
}

export const get = (route, query, options) => request(routeUrl(route, query), options);

/** Whether the daemon is there and wants a password. This request never makes the browser ask. */
export function wantsPassword() {
  const options = {
    credentials: "omit",
    cache: "no-store",
    signal: AbortSignal.timeout(GLANCE_MS),
  };
  return fetch(routeUrl("status"), options).then(
    (reply) => reply.status === 401,
    () => false,
  );
}

let map = null;

export function getMap(revision) {
  if (map?.revision !== revision) {
    map = { revision, answer: get("map") };
    map.answer.catch(() => (map = null));
  }
  return map.answer;
}

export function send(method, url, body, token) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  return request(url, { method, headers, body: body && JSON.stringify(body) });
}
