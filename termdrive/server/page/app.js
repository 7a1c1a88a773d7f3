// The list of sessions, and the one that is open.

import { dialogCard, pendingRow } from "./cards.js";
import { $, call, element, pathOf, reporting, show, tell } from "./common.js";
import { Transcript } from "./transcript.js";

const POLL_MS = 600;
const ORDER = ["needs_input", "busy", "starting", "idle", "exited"];
const MODES = ["default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"];
const EFFORTS = ["low", "medium", "high", "xhigh", "max"];
const LIST_MODELS = "More…";

let open = null;
let transcript = null;
let models = [];
let refreshing = false;
let unreachable = false;
let unconfirmed = null;
const unsent = new Map();

const post = (action, body) => call("POST", `${pathOf(open)}/${action}`, body);
const stateOf = ({ state }) => element("span", { className: state }, state.replace("_", " "));

function select(name) {
  unsent.set(open, $("text").value);
  $("text").value = unsent.get(name) ?? "";
  [open, models] = [name, []];
  transcript?.close();
  const fork = async (at) => select((await post("fork", { at })).name);
  transcript = name && new Transcript($("transcript"), name, fork);
  document.querySelector("main").hidden = !name;
  refresh();
}

function sessionRow(status) {
  const row = element(
    "button",
    { onclick: () => select(status.name), ariaCurrent: String(status.name === open) },
    element("strong", {}, status.name),
    element("small", {}, `${status.title ?? status.agent} · `, stateOf(status)),
  );
  return element("li", {}, row);
}

function showList(sessions) {
  sessions.sort((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
  const none = element("li", {}, element("p", {}, "No sessions. Start one with termdrive claude."));
  const facts = [open, sessions.map(({ name, state, title }) => [name, state, title])];
  show($("sessions"), facts, () => (sessions.length ? sessions.map(sessionRow) : [none]));
  const waiting = sessions.filter(({ state }) => state === "needs_input").length;
  document.title = waiting ? `(${waiting}) termdrive` : "termdrive";
}

function showSession(status) {
  const { name, state, dialog, pending, draft, capabilities } = status;
  $("name").textContent = name;
  show($("state"), state, () => [stateOf(status)]);
  $("resume").hidden = state !== "exited";
  $("detach").hidden = $("show-screen").hidden = !capabilities.includes("tui");
  $("controls").hidden = !capabilities.includes("controls");
  const efforts = models.find((model) => model.current)?.efforts;
  const offered = {
    model: models.length ? models.map((model) => model.id) : [LIST_MODELS],
    effort: efforts?.length ? efforts : EFFORTS,
    mode: MODES,
  };
  for (const [control, values] of Object.entries(offered)) {
    const now = status.scheduled[control] ?? status[control] ?? "unchanged";
    const options = [...new Set([now, ...values])];
    show($(control), options, () => options.map((value) => element("option", {}, value)));
  }
  show($("dialog"), dialog?.id ?? null, () => (dialog ? [dialogCard(status)] : []));
  const facts = [name, draft, pending.map(({ id, state, reason }) => [id, state, reason])];
  show($("pending"), facts, () => pending.map((message) => pendingRow(status, message)));
}

async function refresh() {
  if (refreshing || document.hidden) return;
  refreshing = true;
  try {
    const sessions = await call("GET", "/sessions");
    if (unreachable) tell("");
    unreachable = false;
    showList(sessions);
    const status = sessions.find(({ name }) => name === open);
    if (status) showSession(status);
    else if (open) select(null);
    if (status && !$("screen").hidden) {
      const failed = (error) => ({ screen: error.message });
      $("screen").textContent = (await call("GET", `${pathOf(open)}/screen`).catch(failed)).screen;
    }
  } catch (error) {
    unreachable = true;
    tell(error.message);
  } finally {
    refreshing = false;
  }
}

async function send(when) {
  const text = $("text").value;
  if (!text.trim() && when === "interrupt") return post("interrupt");
  // The same id until the server confirms it, so that a second tap sends nothing twice.
  if (unconfirmed?.text !== text) unconfirmed = { text, id: crypto.randomUUID() };
  const { altered } = await post("messages", { ...unconfirmed, when });
  unconfirmed = null;
  if ($("text").value === text) $("text").value = "";
  tell(altered.join("\n"));
}

for (const control of ["model", "effort", "mode"]) {
  $(control).onchange = async ({ target: { value } }) => {
    await reporting(async () => {
      // Claude lists its models by opening its picker, so only on request.
      if (value === LIST_MODELS) return (models = await call("GET", `${pathOf(open)}/models`));
      const [{ outcome, detail }] = await post("set", { [control]: value });
      tell(outcome === "applied" ? "" : `${outcome.replace("_", " ")}: ${detail}`);
    });
    delete $(control).dataset.shown;
    refresh();
  };
}
$("composer").onsubmit = (event) => {
  event.preventDefault();
  reporting(() => send(event.submitter?.value ?? "queue")).then(refresh);
};
$("text").onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) $("composer").requestSubmit();
};
$("show-screen").onclick = () => {
  const wanted = $("screen").hidden;
  [$("screen").hidden, $("transcript").hidden] = [!wanted, wanted];
  $("show-screen").ariaPressed = String(wanted);
  refresh();
};
$("back").onclick = () => select(null);
$("detach").onclick = () => reporting(() => post("detach"));
$("resume").onclick = () => reporting(() => post("resume"));
addEventListener("acted", refresh);
setInterval(refresh, POLL_MS);
refresh();
