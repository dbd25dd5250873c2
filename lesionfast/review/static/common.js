/** @param {string} id */
export const element = (id) => /** @type {HTMLSelectElement} */ (document.getElementById(id));

/**
 * Ask the server, and throw its own words if it refuses.
 * @param {string} path
 * @param {object} [body]
 */
export async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer, so nothing was saved.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(error, { cause: response.status });
}

/**
 * @param {string} path
 * @param {object} [body]
 */
export const json = async (path, body) => (await request(path, body)).json();

/**
 * Show a picture that is in memory, and free the one before.
 * @param {string} id
 * @param {Blob | null} picture
 */
export function showPicture(id, picture) {
  URL.revokeObjectURL(element(id).getAttribute("href") ?? "");
  if (picture) element(id).setAttribute("href", URL.createObjectURL(picture));
  else element(id).removeAttribute("href");
}

/**
 * @param {HTMLElement} badge
 * @param {string} status
 */
export function showStatus(badge, status) {
  badge.textContent = status;
  badge.className = `badge ${status}`;
}
