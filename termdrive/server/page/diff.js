// What has changed in the session's repository.

import { $, element, keepOne, rendered } from "./dom.js";
import { call, pathOf } from "./server.js";
import { changed, state } from "./state.js";

const LEAST_PAUSE_MS = 1000;

async function load(session, version) {
  const diff = (session.diff = { ...session.diff, version, isLoading: true });
  try {
    Object.assign(diff, await call("GET", `/page${pathOf(session.name)}/diff`), { failure: null });
  } catch (error) {
    diff.failure = error.message;
  }
  changed();
  setTimeout(() => {
    diff.isLoading = false;
    changed();
  }, LEAST_PAUSE_MS);
}

export function drawDiff(session, isVisible) {
  $("diff").hidden = !isVisible;
  if (!isVisible) {
    if (session?.diff) session.diff.version = null; // A person's own edits come with no event.
    return;
  }
  const version = `${session.status.last_event} ${state.connections}`;
  if (session.diff?.version !== version && !session.diff?.isLoading) load(session, version);
  const { html, failure } = session.diff;
  const words = element("p", { className: "faint" }, failure ?? "Loading…");
  keepOne($("diff"), [session.name, html ?? failure], () => (html ? rendered(html) : words));
}
