// Takes in the address and the server's news, and draws every view from the state.

import { hrefOf, readAddress } from "./address.js";
import { drawCard } from "./card.js";
import { drawComposer, settle } from "./composer.js";
import { drawConversation } from "./conversation.js";
import { drawDiff } from "./diff.js";
import { $, element, keep, keepOne, say, sentence } from "./dom.js";
import { start } from "./launching.js";
import { badge, drawList } from "./list.js";
import { sessionMenu } from "./menus.js";
import { announce } from "./notifying.js";
import { drawPending } from "./pending.js";
import { drawScreen } from "./screen.js";
import { call, listen } from "./server.js";
import { changeSettings, describeSettings } from "./settings.js";
import { changed, hear, onChange, state } from "./state.js";

function drawHeading(session, views, view) {
  const { name, status } = session;
  $("name").textContent = name;
  $("about").textContent = [status.title, status.branch ?? status.folder, `${status.tokens} tokens`].filter(Boolean).join(" · ");
  keepOne($("state"), [status.state, status.trouble], () => badge(status));
  say($("settings"), describeSettings(status) || "Settings");
  $("settings").ariaLabel = `Settings: ${describeSettings(status)}`;
  $("settings").disabled = !(session.can("controls") && state.setup);
  const link = (one) => {
    const href = hrefOf(name, one === views[0] ? {} : { view: one });
    return element("a", { href, ariaCurrent: one === view ? "true" : null }, sentence(one));
  };
  keep($("views"), views.map((one) => [one, [name, one === view], () => link(one)]));
}

function draw() {
  const { open: session, address } = state;
  const offered = { conversation: true, screen: session?.can("tui"), diff: session?.can("diff") || session?.status.branch };
  const views = Object.keys(offered).filter((view) => offered[view]);
  const view = session && (views.includes(address.view) ? address.view : views[0]);
  say($("trouble"), state.trouble);
  $("start").disabled = !state.setup;
  document.querySelector("main").hidden = !session;
  const isMissing = address.name && state.isHeard && !session;
  say($("nothing-open"), isMissing ? `There is no session named ${address.name}.` : "");
  drawList();
  drawCard(session);
  if (session) {
    drawHeading(session, views, view);
    drawPending(session);
    drawComposer(session);
    say($("failure"), session.failure?.message);
  }
  drawScreen(session, view === "screen");
  drawDiff(session, view === "diff");
  drawConversation(session, view === "conversation");
}

function onNews({ statuses, screen, ...shown }, isFirst) {
  for (const status of Object.values(statuses ?? {}).filter(Boolean)) {
    if (state.isHeard) announce(state.sessions.get(status.name)?.status, status);
  }
  if (statuses) hear(statuses, isFirst);
  if (state.sessions.has(screen)) state.sessions.get(screen).screen = shown;
  if (isFirst) onConnected();
  if (statuses || screen) changed();
}

async function onConnected() {
  Object.assign(state, { isHeard: true, trouble: null, connections: state.connections + 1 });
  for (const session of state.sessions.values()) {
    if (!session.failure?.answer) session.failure = null; // That was for want of a connection.
    settle(session);
  }
  state.setup = await call("GET", "/page/setup").catch(() => state.setup);
  changed();
}

function onAddress() {
  const before = state.address.name;
  state.address = readAddress();
  changed();
  if (state.address.name !== before) queueMicrotask(() => state.open && $("name").focus());
}

$("start").onclick = start;
$("menu").onclick = () => sessionMenu(state.open);
$("settings").onclick = () => changeSettings(state.open);
$("skip").onclick = () => ($("dialog").querySelector(".body") ?? $("text")).focus();
navigator.serviceWorker?.addEventListener("message", ({ data }) => (location.hash = data));
navigator.serviceWorker?.startMessages();
addEventListener("hashchange", onAddress);
addEventListener("focus", changed);
addEventListener("storage", () => {
  for (const session of state.sessions.values()) session.unsent.load();
  changed();
});
onChange(draw);
onAddress();
listen(onNews, (trouble) => {
  state.trouble = trouble;
  changed();
});
