// What the page says, over the photograph: a receipt for the last verdict, and one message.
import { element } from "./dom.js";

const RECEIPT_MILLISECONDS = 6000;
let receiptTimer = 0;
/** @type {(() => unknown) | null} */
let onYes = null;

/**
 * A message lasts until the person does something else.
 * @param {string} text
 */
export function say(text, kind = "") {
  element("message-text").textContent = text;
  element("message").className = kind;
  element("message").hidden = !text;
  element("confirm").hidden = true;
  onYes = null;
}

/** @param {string} text */
export const complain = (text) => say(text, "problem");

/** @param {string} text Said only if that hides no other message. */
export const mention = (text) => element("message").hidden && say(text);

export const hush = () => say("");

/**
 * @param {string} question
 * @param {() => unknown} action What happens if the very next thing done is to confirm.
 */
export function ask(question, action) {
  say(question, "question");
  element("confirm").hidden = false;
  onYes = action;
}

/** What confirming would do now. */
export const pendingAnswer = () => onYes;

/**
 * @param {string} text
 * @param {string} status It gives the colour.
 */
export function showReceipt(text, status, canUndo = true) {
  const receipt = element("receipt");
  element("receipt-text").textContent = text;
  element("receipt-undo").hidden = !canUndo;
  receipt.className = status;
  receipt.hidden = false;
  receipt.animate({ scale: [1.15, 1] }, 120); // Two receipts in a row look alike.
  clearTimeout(receiptTimer);
  receiptTimer = setTimeout(hideReceipt, RECEIPT_MILLISECONDS);
}

export function hideReceipt() {
  element("receipt").hidden = true;
}
