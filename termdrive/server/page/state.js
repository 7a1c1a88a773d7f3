// All that the page knows. Whatever changes it calls `changed`, and the views are drawn from it.

import { Entries } from "./entries.js";
import { call, pathOf } from "./server.js";
import { Unsent } from "./unsent.js";

const SECOND_TAP_MS = 1000;

export const state = {
  sessions: new Map(),
  address: {},
  setup: null,
  isHeard: false, // The server has told of its sessions.
  trouble: null, // With the connection.
  connections: 0, // What was fetched before the latest may be out of date.
  get open() {
    return this.sessions.get(this.address.name);
  },
};

const views = [];
let isDue = false;

export const onChange = (draw) => views.push(draw);

export function changed() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const draw of views) draw();
  });
}

// An answer from the server is kept in the session that asked, whichever is open by then.
export class Session {
  failure = null; // Of the last action.
  remark = null;
  models = null;
  screen = null;
  diff = null;
  #acting = new Set();

  constructor(status) {
    this.name = status.name;
    this.status = status;
    this.entries = new Entries(status.name, changed);
    this.unsent = new Unsent(`unsent ${status.name} ${status.created_at}`, changed);
  }

  hear(status) {
    const situation = ({ state, dialog, runner_pid }) => `${state} ${dialog?.id} ${runner_pid}`;
    if (situation(status) !== situation(this.status)) this.failure = null;
    this.status = status;
  }

  can = (capability) => this.status.capabilities.includes(capability);
  get = (part) => call("GET", `${pathOf(this.name)}/${part}`);
  post = (action, body) => call("POST", `${pathOf(this.name)}/${action}`, body);
  isActing = (kind) => this.#acting.has(kind);

  // One action of a kind at a time, and none for a moment after: that would be a second tap.
  async act(kind, action, pause = SECOND_TAP_MS) {
    if (this.#acting.has(kind)) return;
    this.#acting.add(kind);
    this.failure = this.remark = null;
    changed();
    try {
      await action();
    } catch (error) {
      this.failure = error;
    }
    changed();
    if (pause) await new Promise((resume) => setTimeout(resume, pause));
    this.#acting.delete(kind);
    changed();
  }
}

// A session that was only just made may be answered for before it is told of.
export async function sessionNamed(name) {
  if (!state.sessions.has(name)) {
    await new Promise((found) => onChange(() => state.sessions.has(name) && found()));
  }
  return state.sessions.get(name);
}

export function hear(statuses, isAll) {
  for (const name of isAll ? state.sessions.keys() : []) statuses[name] ??= null;
  for (const [name, status] of Object.entries(statuses)) {
    const known = state.sessions.get(name);
    if (known && known.status.created_at === status?.created_at) known.hear(status);
    else if (status) state.sessions.set(name, new Session(status));
    else state.sessions.delete(name);
  }
}
