// Addresses are relative, so the page also works under a reverse proxy's path.

const TIMEOUT_MS = 5000;

/** The daemon answered, and said no. */
export class Refusal extends Error {}

async function request(url, options) {
  const reply = await fetch(url, options);
  if (reply.ok) return reply.json();
  if (reply.status === 400 || reply.status === 404) throw new Refusal((await reply.json()).error);
  throw new Error(`HTTP status ${reply.status}`);
}

export function get(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const url = `api/v1/${route}?${new URLSearchParams(given)}`;
  return request(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
}

const kept = new Map();

/** For answers that change only with the topology. The first may be slow, so it has no limit. */
export function getOnce(route, revision) {
  if (kept.get(route)?.revision !== revision) {
    const answer = request(`api/v1/${route}`);
    answer.catch(() => kept.delete(route));
    kept.set(route, { revision, answer });
  }
  return kept.get(route).answer;
}

export function actInDemo(component, action) {
  return request("demo", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ component, action }),
  });
}
