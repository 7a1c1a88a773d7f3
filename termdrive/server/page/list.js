// The list of sessions, with those that need a person first.

import { hrefOf } from "./address.js";
import { $, element, faint, keep } from "./dom.js";
import { state } from "./state.js";

const ORDER = ["needs_input", "busy", "starting", "idle", "exited"];
const WORDS = { needs_input: "needs you", busy: "working", exited: "stopped", usage_limit: "at a limit" };

export function badge({ state, trouble }) {
  const shown = trouble && state !== "needs_input" ? trouble : state;
  return element("span", { className: `badge ${shown === state ? state : "bad"}` }, WORDS[shown] ?? shown);
}

function sessionRow(status, isOpen) {
  const { name, title, agent, branch, last_line } = status;
  const link = element(
    "a",
    { href: hrefOf(name), ariaCurrent: isOpen ? "page" : null },
    element("span", { className: "row" }, element("strong", { className: "grow" }, name), badge(status)),
    faint([title ?? agent, branch].filter(Boolean).join(" · ")),
    last_line && faint(last_line),
  );
  return element("li", {}, link);
}

export function drawList() {
  const isStuck = ({ trouble, state }) => trouble && !["needs_input", "exited"].includes(state);
  const rank = (status) => (isStuck(status) ? 0.5 : ORDER.indexOf(status.state));
  const statuses = [...state.sessions.values()]
    .map((session) => session.status)
    .filter((status) => !status.finished || status.name === state.address.name)
    .sort((a, b) => rank(a) - rank(b) || a.created_at - b.created_at);
  const focused = document.activeElement?.closest("#sessions a")?.hash;
  const items = statuses.map((status) => {
    const isOpen = status.name === state.address.name;
    const facts = [isOpen, status.state, status.trouble, status.title, status.branch, status.last_line];
    return [status.name, facts, () => sessionRow(status, isOpen)];
  });
  keep($("sessions"), items);
  [...$("sessions").querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  $("no-sessions").hidden = !state.isHeard || statuses.length > 0;
  const asking = statuses.filter((status) => status.state === "needs_input").length;
  document.title = `${asking ? `(${asking}) ` : ""}${state.open ? `${state.open.name} · ` : ""}termdrive`;
}
