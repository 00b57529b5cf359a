// What was typed or chosen in this tab. It outlives a reload, and a visit to another page.

const PREFIX = "phonond.kept.";

/** Holds what the browser's storage has no room for. @type {Map<string, unknown>} */
const overflow = new Map();

export const drafts = {
  /**
   * @param {string} key
   * @returns {any}
   */
  get(key) {
    const text = sessionStorage.getItem(PREFIX + key);
    return text === null ? overflow.get(key) : JSON.parse(text);
  },

  /** @type {(key: string, value: unknown) => void} */
  set(key, value) {
    overflow.delete(key);
    try {
      sessionStorage.setItem(PREFIX + key, JSON.stringify(value));
    } catch {
      sessionStorage.removeItem(PREFIX + key);
      overflow.set(key, value);
    }
  },

  /** @param {string[]} keys */
  forget(...keys) {
    for (const key of keys) {
      sessionStorage.removeItem(PREFIX + key);
      overflow.delete(key);
    }
  },
};
