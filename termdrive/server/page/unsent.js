// Words that a person has typed for one session. They outlive a reload, and every tab has them.

export class Unsent {
  #key;
  #changed;

  constructor(key, changed) {
    [this.#key, this.#changed] = [key, changed];
    this.load();
  }

  // `sending` is a message that the server has yet to confirm. `aside` has, by their key, the
  // words for a card or for an edit.
  load() {
    const { text = "", sending = null, aside = {} } = JSON.parse(localStorage[this.#key] ?? "{}");
    Object.assign(this, { text, sending, aside });
  }

  save(changes = {}) {
    Object.assign(this, changes);
    const isEmpty = !this.text && !this.sending && !Object.keys(this.aside).length;
    try {
      if (isEmpty) localStorage.removeItem(this.#key);
      else localStorage[this.#key] = JSON.stringify(this);
    } finally {
      this.#changed(); // If the browser's store is full, they still last as long as the page.
    }
  }

  append(words) {
    this.save({ text: [this.text, words].filter(Boolean).join("\n\n") });
  }

  setAside(key, words) {
    if (words) this.aside[key] = words;
    else delete this.aside[key];
    this.save();
  }

  // The same text keeps its id until that is confirmed, so that it never goes twice.
  beginSending() {
    const isAgain = this.sending?.text === this.text;
    this.save({ sending: isAgain ? this.sending : { text: this.text, id: crypto.randomUUID() } });
    return this.sending;
  }

  // What was typed behind it meanwhile stays.
  confirm({ id, text }) {
    if (this.sending?.id !== id) return;
    const rest = this.text.startsWith(text) ? this.text.slice(text.length).trimStart() : this.text;
    this.save({ text: rest, sending: null });
  }
}
