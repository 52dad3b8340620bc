// Calls to the server. Addresses are relative, so the page works under a proxy's prefix.

let token = sessionStorage.getItem("token");

export function useToken(given) {
  sessionStorage.setItem("token", token = given.trim());
}

/** The JSON answer. A refusal is thrown with its cause and its `status`. */
export async function call(path, options = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(error => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  const { status } = response;
  throw Object.assign(new Error(detail ?? `The server answered with status ${status}.`), { status });
}

export function openStream(rate) {
  const address = new URL(`listen?rate=${rate}`, document.baseURI);
  address.protocol = address.protocol.replace("http", "ws");
  // Proxies log addresses, so the token travels as a subprotocol, in base64url.
  const encoded = token && btoa(token).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new WebSocket(address, token ? ["ser", `bearer.${encoded}`] : []);
}
