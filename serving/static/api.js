// Calls to the service. The token lasts as long as the tab.

export class Unauthorized extends Error {}

export const rememberToken = (token) => sessionStorage.setItem("token", token.trim());

export async function get(path, parameters = {}) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(`v1/${path}?${new URLSearchParams(parameters)}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(10_000),
  });
  const body = await reply.json();
  if (reply.ok) return body;
  throw new ([401, 403].includes(reply.status) ? Unauthorized : Error)(body.error);
}
