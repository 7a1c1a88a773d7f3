// What a session is waiting for, besides a dialog: its messages, a draft, a limit or a resume.

import { $, button, element, faint, field, keep, sentence } from "./dom.js";
import { call, pathOf } from "./server.js";
import { confirmFirst, sheet } from "./sheets.js";
import { state } from "./state.js";

export const editKey = (message) => `edit ${message.id}`;
const pathTo = ({ name }, { id }) => `${pathOf(name)}/messages/${encodeURIComponent(id)}`;

// `drawPending` shows it as disabled for as long as the session ignores its kind.
function actionButton(session, kind, label, action, className) {
  const made = button(label, () => session.act(kind, action), className);
  made.dataset.acts = kind;
  return made;
}

function edit(session, message) {
  const key = editKey(message);
  const text = element("textarea", { rows: 6, value: session.unsent.aside[key] ?? message.text });
  text.oninput = () => session.unsent.setAside(key, text.value === message.text ? "" : text.value);
  sheet("Edit the held message", [field("Its text", text)], "Save", async () => {
    await call("PATCH", pathTo(session, message), { text: text.value });
    session.unsent.setAside(key, "");
  });
}

function pendingRow(session, message) {
  const { text, state: delivery, reason, why } = message;
  const agent = state.setup?.agents[session.status.agent]?.title ?? "the agent";
  const usual = { queued: `queued in ${agent}`, writing: "on its way" };
  // They are of one kind, because the next row moves up under a second tap.
  const action = (label, method, tail = "") => actionButton(session, "pending", label, () => call(method, pathTo(session, message) + tail));
  return element(
    "li",
    { className: "row" },
    element("div", { className: "grow" }, element("p", {}, text.slice(0, 300)), faint(sentence(why ?? usual[delivery] ?? delivery))),
    (delivery === "unknown" || reason === "account") && action("Retry", "POST", "/retry"),
    delivery === "held" && button("Edit", () => edit(session, message)),
    ["held", "unknown"].includes(delivery) && action("Cancel", "DELETE"),
  );
}

// It is saved here before it is cleared there, so that a lost answer loses no word.
export async function takeDraft(session) {
  const { draft } = await session.get("draft");
  if (!draft) return;
  session.unsent.append(draft);
  await session.post("clear", { draft });
}

async function discardDraft(session) {
  const { draft } = await session.get("draft");
  const whole = element("p", { className: "plain" }, draft);
  if (draft) confirmFirst("Discard this draft?", whole, "Discard", () => session.post("clear", { draft }));
}

function blockedInWords({ reason, until, detail }) {
  const what = {
    usage_limit: "A usage limit has been reached",
    account: "The account has stopped the agent",
    retrying: "The agent is trying again",
  };
  const when = until && new Date(until * 1000).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });
  return `${what[reason] ?? "It is blocked"}${when ? `, until ${when}` : ""}. ${detail}`;
}

function factsOf(session) {
  const { state, error, blocked, background, draft, last_outcome } = session.status;
  const resume = () => actionButton(session, "resume", "Resume", () => session.post("resume"), "primary");
  const take = () => actionButton(session, "draft", "Edit here", () => takeDraft(session));
  const discard = () => actionButton(session, "draft", "Discard", () => discardDraft(session));
  const isLive = state !== "exited";
  return [
    !isLive && [error ? `It has exited. ${error}` : "It has been stopped.", Boolean(error), resume],
    isLive && error && [error, true],
    blocked && [blockedInWords(blocked), true],
    state === "idle" && last_outcome === "failed" && !blocked && ["The last turn failed.", true],
    background.length && [`In the background: ${background.map((work) => work.title).join(", ")}`],
    draft && [`Draft in the terminal: ${draft.slice(0, 200)}`, false, ...(isLive ? [take, discard] : [])],
    session.remark && [session.remark],
  ].filter(Boolean);
}

export function drawPending(session) {
  const { name, status } = session;
  const fact = (words, isBad, ...buttons) =>
    element("div", { className: isBad ? "row bad" : "row" }, element("p", { className: "grow" }, words), ...buttons.map((make) => make()));
  keep($("facts"), factsOf(session).map((parts) => [parts[0], [name, parts.length], () => fact(...parts)]));
  keep($("pending"), status.pending.map((one) => [one.id, [name, one], () => pendingRow(session, one)]));
  for (const one of document.querySelectorAll("[data-acts]")) one.ariaDisabled = session.isActing(one.dataset.acts) ? "true" : null;
}
