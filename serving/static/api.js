// Calls to the service. The token lasts as long as the tab.

export class Unauthorized extends Error {}

export const rememberToken = (token) => sessionStorage.setItem("token", token.trim());

export function request(path) {
  const token = sessionStorage.getItem("token");
  return fetch(path, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(10_000),
  });
}

export async function get(path, parameters = {}) {
  const reply = await request(`v1/${path}?${new URLSearchParams(parameters)}`);
  const body = await reply.json();
  if (reply.ok) return body;
  throw new ([401, 403].includes(reply.status) ? Unauthorized : Error)(body.error);
}
