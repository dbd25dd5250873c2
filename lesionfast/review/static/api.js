// Requests to the server. A refusal is thrown with the server's own words.

const NO_ANSWER =
  "The server does not answer. Start lesionfast review again, then retry: your edits are still here.";

/**
 * @param {string} path
 * @param {object} [body]
 */
async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(error);
}

/**
 * @param {string} path
 * @param {object} [body]
 */
export const json = async (path, body) => (await request(path, body)).json();

/**
 * A picture that is decoded, and so can be shown in the next frame.
 * @param {string} path
 * @param {object} [body]
 */
export const picture = async (path, body) =>
  createImageBitmap(await (await request(path, body)).blob());

/** @param {Entry} entry */
export const thumbnailPath = ({ id, version }) => `images/${id}/thumbnail?version=${version}`;
