// Small helpers for the document.

/** @param {string} id */
export const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * @param {string} id A template's.
 * @returns {HTMLElement} A copy of its content.
 */
export function fromTemplate(id) {
  const template = /** @type {HTMLTemplateElement} */ (document.getElementById(id));
  return /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
}

/**
 * @param {HTMLElement} parent
 * @param {string} selector
 */
export const part = (parent, selector) =>
  /** @type {HTMLImageElement} */ (parent.querySelector(selector));

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * Writes only a change, which spares the browser a layout and a screen reader a repetition.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * @param {HTMLElement} badge
 * @param {string} status
 */
export function showStatus(badge, status) {
  setText(badge, status);
  badge.className = `badge ${status}`;
}

export const nextFrame = () => new Promise(requestAnimationFrame);
