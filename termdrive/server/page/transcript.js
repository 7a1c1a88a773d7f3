// One session's transcript: the newest page, kept live, and older pages on scrolling.

import { button, call, element, pathOf, reporting, request } from "./common.js";

const PAGE = 40;
const RECONNECT_MS = 1000;

export class Transcript {
  #rows = new Map();
  #closing = new AbortController();
  #loading = false;
  #whole = false;

  constructor(list, name, onFork) {
    Object.assign(this, { list, path: pathOf(name), onFork });
    list.replaceChildren();
    list.onscroll = () => list.scrollTop < 200 && reporting(() => this.#loadOlder());
    this.#follow();
  }

  close() {
    this.#closing.abort();
  }

  async #follow() {
    const { signal } = this.#closing;
    let after = null;
    while (!signal.aborted) {
      try {
        after ??= (await call("GET", this.path)).last_event;
        await this.#loadNewest();
        const response = await request("GET", `${this.path}/events?after=${after}`, undefined, signal);
        let rest = "";
        const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
        for (let part; !(part = await reader.read()).done; ) {
          const blocks = (rest + part.value).split("\n\n");
          rest = blocks.pop();
          const events = blocks.map((block) => JSON.parse(block.slice(block.indexOf("{"))));
          after = events.at(-1)?.seq ?? after;
          if (events.some((event) => event.type === "entry")) await this.#loadNewest();
          dispatchEvent(new Event("acted"));
        }
      } catch {
        // The list of sessions says so when the server has gone.
      }
      await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
    }
  }

  #page(before) {
    const query = new URLSearchParams({ limit: PAGE, ...(before && { before }) });
    return call("GET", `${this.path}/transcript?${query}`, undefined, this.#closing.signal);
  }

  async #loadNewest() {
    const { list } = this;
    const entries = await this.#page();
    const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 80;
    if (!entries.some((entry) => this.#rows.has(entry.id))) {
      this.#rows.clear();
      list.replaceChildren();
      this.#whole = entries.length < PAGE;
    }
    for (const entry of entries) {
      const known = this.#rows.get(entry.id);
      if (!known) list.append(this.#row(entry));
      else if (known.dataset.shown !== JSON.stringify(entry)) known.replaceWith(this.#row(entry));
    }
    if (atEnd) list.scrollTop = list.scrollHeight;
  }

  async #loadOlder() {
    const { list } = this;
    if (this.#loading || this.#whole || !list.firstChild) return;
    this.#loading = true;
    try {
      const entries = await this.#page(list.firstChild.dataset.id);
      const fromEnd = list.scrollHeight - list.scrollTop;
      list.prepend(...entries.map((entry) => this.#row(entry)));
      list.scrollTop = list.scrollHeight - fromEnd;
      this.#whole = entries.length < PAGE;
    } finally {
      this.#loading = false;
    }
  }

  #row(entry) {
    const marks = ["inherited", "historical", "failed"].filter((mark) => entry[mark]);
    const content =
      entry.role === "tool"
        ? element(
            "details",
            {},
            element("summary", {}, entry.text),
            element("pre", {}, `${JSON.stringify(entry.input, null, 1)}\n\n${entry.output ?? "…"}`),
          )
        : element("p", {}, entry.text);
    const forkable = entry.role !== "notice" && !entry.historical;
    const row = element(
      "li",
      { className: [entry.role, ...marks].join(" ") },
      content,
      forkable && button("Fork", () => this.onFork(entry.id)),
    );
    Object.assign(row.dataset, { id: entry.id, shown: JSON.stringify(entry) });
    this.#rows.set(entry.id, row);
    return row;
  }
}
