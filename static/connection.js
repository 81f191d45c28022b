// Who the rater is, and requests that outlast a bad network.

const key = location.pathname.split("/").pop();
const api = new URL(`../api/rate/${key}`, location.href).href;
const query = new URLSearchParams(location.search);
const fragment = new URLSearchParams(location.hash.slice(1));
const TIMEOUT_MS = 20000;

export const previewToken = fragment.get("preview");

/** The server understood and said no, so asking again would not help. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Browsers may forbid storage in a frame or in private mode.
export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(`noc.v1.${key}.${name}`));
  } catch {
    return null;
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(`noc.v1.${key}.${name}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** The id from the platform or the invitation; else a random one that this browser keeps; null if one is required. */
export function raterId(study) {
  const given = (query.get(study.id_parameter) || query.get("rater") || fragment.get("rater") || "").trim();
  // A platform's placeholder that was never filled in would make everybody the same rater.
  if (given && !/^(\{\{|\$\{|\[%).*[}\]]$/.test(given)) return given;
  if (study.require_id || study.invitation_only) return null;
  const random = Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(16).padStart(8, "0"));
  const id = recall("id") ?? random.join("");
  if (!remember("id", id)) history.replaceState(null, "", `${location.pathname}#rater=${id}`);
  return id;
}

export function platformDetails() {
  return Object.fromEntries(["STUDY_ID", "SESSION_ID"].map((name) => [name, query.get(name)]).filter((pair) => pair[1]));
}

/** Send until the server answers; every route is safe to repeat. `pause(message, ms)` fills the time between tries. */
export async function send(route, { body, token, pause }) {
  for (let attempt = 0; ; attempt++) {
    let message = "There is no connection to the server.";
    try {
      const response = await fetch(api + route, {
        method: body ? "POST" : "GET",
        headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (response.ok) return await response.json();
      const { detail } = await response.json().catch(() => ({}));
      message = detail ?? `The server is not answering properly (${response.status}).`;
      if (response.status < 500 && ![408, 429].includes(response.status)) throw new Refusal(message, response.status);
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    await pause(message, Math.min(1000 * 2 ** attempt, 15000) * (0.75 + Math.random() / 2));
  }
}
