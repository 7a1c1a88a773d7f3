// The part of one session's transcript that is loaded, and where its reader is in it.

import { call, pathOf } from "./server.js";

const PAGE = 40;
const LARGE_PAGE = 200;

export class Entries {
  list = [];
  isLoaded = false;
  isWhole = false;
  failure = null;
  isFollowing = true;
  scrollTop = 0;
  opened = new Set(); // The folds that the reader has opened.
  #name;
  #changed;
  #seen = null;
  #isLoading = false;

  constructor(name, changed) {
    [this.#name, this.#changed] = [name, changed];
  }

  // `version` differs whenever the transcript may have.
  catchUp(version) {
    if (version === this.#seen || this.#isLoading) return;
    this.#seen = version;
    this.#load(() => this.#loadNewest());
  }

  loadEarlier(limit = PAGE) {
    if (this.#isLoading || this.isWhole || !this.list.length) return;
    this.#load(async () => {
      const earlier = await this.#page(limit, this.list[0].id);
      this.list = [...earlier, ...this.list];
      this.isWhole = earlier.length < limit;
    });
  }

  reach(id) {
    if (!this.failure && !this.list.some((entry) => entry.id === id)) this.loadEarlier(LARGE_PAGE);
  }

  async #load(work) {
    this.#isLoading = true;
    try {
      await work();
      [this.isLoaded, this.failure] = [true, null];
    } catch (error) {
      this.failure = error.message;
    }
    this.#isLoading = false;
    this.#changed();
  }

  // Back from the newest, until a page begins with what we have and nothing earlier can differ.
  async #loadNewest() {
    const places = new Map(this.list.map((entry, place) => [entry.id, place]));
    const turn = this.list.findLastIndex((entry) => entry.role === "user");
    const running = this.list.findIndex((entry, place) => place > turn && entry.is_running);
    let fresh = [];
    for (let limit = PAGE; ; limit = LARGE_PAGE) {
      const page = await this.#page(limit, fresh[0]?.id, places);
      fresh = [...page, ...fresh];
      if (page.length < limit) return Object.assign(this, { list: fresh, isWhole: true });
      const joint = places.get(fresh[0].id);
      const isSettled = this.list[joint] === fresh[0] && (running < 0 || joint <= running);
      if (isSettled) return (this.list = [...this.list.slice(0, joint), ...fresh]);
      if (!places.size || fresh.some(({ id }) => id === this.list[0].id)) return (this.list = fresh);
    }
  }

  // The server sends only the digest of an entry that we have as it is.
  async #page(limit, before, places) {
    const end = before ? places?.get(before) : this.list.length;
    const known = places && end ? this.list.slice(Math.max(end - limit, 0), end) : [];
    const digests = known.map((entry) => entry.digest);
    const query = new URLSearchParams({ limit, known: digests, ...(before && { before }) });
    const page = await call("GET", `/page${pathOf(this.#name)}/entries?${query}`);
    return page.map((entry) => (entry.role ? entry : known[digests.indexOf(entry.digest)]));
  }
}
