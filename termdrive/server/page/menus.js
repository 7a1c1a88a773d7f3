// What can be done with a session, and with one of its messages.

import { go, hrefOf } from "./address.js";
import { element, field } from "./dom.js";
import { fork } from "./launching.js";
import { takeDraft } from "./pending.js";
import { call, pathOf } from "./server.js";
import { confirmFirst, menu, sheet } from "./sheets.js";
import { changed } from "./state.js";

const REMARK_MS = 2500;

function copy(session, text, what) {
  const remark = `${what} is copied.`;
  session.act("copy", () => navigator.clipboard.writeText(text).then(() => (session.remark = remark)), 0);
  setTimeout(() => {
    if (session.remark === remark) session.remark = null;
    changed();
  }, REMARK_MS);
}

function rollBack(session, entry) {
  const files = element("input", { type: "checkbox" });
  const words = "The model forgets this message and all after it. Its text comes back to be edited.";
  const parts = [element("p", {}, words), session.can("rewind_files") && field("Put edited files back too", files)];
  sheet("Roll back to before this message?", parts, "Roll back", async () => {
    await session.post("rollback", { before: entry.id, files: files.checked });
    session.act("draft", () => takeDraft(session));
  });
}

export function messageMenu(session, entry) {
  const link = new URL(hrefOf(session.name, { at: entry.id }), location).href;
  const isOwn = entry.role === "user" && !entry.inherited && !entry.historical;
  menu("This message", [
    ["Copy", () => copy(session, entry.text, "The message")],
    ["Copy a link", () => copy(session, link, "The link")],
    ["Fork here", () => fork(session, entry)],
    isOwn && session.can("rollback") && ["Roll back", () => rollBack(session, entry)],
  ]);
}

function remove({ name, status, unsent }) {
  const words = [
    "This deletes its transcript. A worktree goes only if nothing in it would be lost.",
    status.pending.length && `Pending messages that go with it: ${status.pending.length}.`,
    status.draft && `Its draft goes with it:\n${status.draft}`,
    unsent.text && `So does what you have typed:\n${unsent.text}`,
  ];
  const told = element("p", { className: "plain" }, words.filter(Boolean).join("\n\n"));
  confirmFirst(`Remove ${name}?`, told, "Remove", async () => {
    const { kept } = await call("DELETE", `${pathOf(name)}?force=${status.pending.length > 0}`);
    unsent.save({ text: "", sending: null, aside: {} });
    go(null);
    if (kept) sheet(`${name} is removed`, [element("p", {}, kept)]);
  });
}

export function sessionMenu(session) {
  const { name, status } = session;
  const isLive = status.state !== "exited";
  const stopping = "This ends it and all that it started. Its queue and draft are kept for a resume.";
  const facts = {
    Title: status.title,
    Agent: status.agent,
    Folder: status.cwd,
    Branch: status.branch,
    "Forked from": status.parent && `${status.parent} (${status.strategy})`,
    Tokens: status.usage_in_words,
  };
  const pairs = Object.entries(facts).filter(([, value]) => value);
  menu(
    name,
    [
      ["Fork", () => fork(session)],
      session.can("tui") && ["Detach its viewers", () => session.act("detach", () => session.post("detach"))],
      isLive && ["Stop", () => confirmFirst(`Stop ${name}?`, stopping, "Stop", () => session.post("stop"))],
      !isLive && ["Remove", () => remove(session)],
    ],
    element("dl", {}, ...pairs.flatMap(([key, value]) => [element("dt", {}, key), element("dd", {}, value)])),
  );
}
