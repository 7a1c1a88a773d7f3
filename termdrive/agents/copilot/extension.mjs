// Copilot runs one of these for each open conversation. Only the one in front is connected.
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { joinSession } from "@github/copilot-sdk/extension";
import { openSideChannel } from "./side_channel.mjs";

const APPROVALS = { default: "manual", auto: "assisted", bypassPermissions: "allow-all" };
const session = await joinSession({});
const { rpc } = session;
const LOOK_EVERY_MS = 250; // No event tells of a switch to a conversation that is already open.
let channel;
const tell = (event, data) => channel?.tell(event, data);

async function isInFront() {
  const { sessionId } = await session.connection.sendRequest("session.getForeground", {});
  return sessionId === session.sessionId;
}

async function settings() {
  const [model, mode, approval] = await Promise.all([
    rpc.model.getCurrent(),
    rpc.mode.get(),
    rpc.permissions.getMode(),
  ]);
  const asking = Object.keys(APPROVALS).find((name) => APPROVALS[name] === approval.mode);
  return {
    event: "settings",
    model: model.modelId,
    effort: model.reasoningEffort,
    mode: mode === "interactive" ? asking : mode,
  };
}

const setters = {
  model: (modelId) => rpc.model.switchTo({ modelId }),
  effort: (reasoningEffort) => rpc.model.setReasoningEffort({ reasoningEffort }),
  async mode(name) {
    if (name !== "autopilot") await rpc.permissions.setMode({ mode: APPROVALS[name] ?? "manual" });
    await rpc.mode.set({ mode: name in APPROVALS ? "interactive" : name });
  },
};

const steers = new Set();
let endangered = [];
const waiting = async () => (await rpc.queue.pendingItems()).steeringMessages;

/** A rejection ends the turn, and drops the steers that were waiting for it. */
async function sendDroppedSteers(texts) {
  const kept = await waiting();
  for (const prompt of texts.filter((text) => steers.has(text) && !kept.includes(text))) {
    await session.send({ prompt });
  }
}

const calls = {
  isInFront,
  async send({ text, steer }) {
    if (!(await isInFront())) return false;
    if (steer) steers.add(text);
    return session.send({ prompt: text, mode: steer ? "immediate" : "enqueue" });
  },
  // The screen lags, so the runner may ask again when a rejection has already dropped them.
  async mindSteers() {
    const now = await waiting();
    endangered = [...endangered.filter((text) => !now.includes(text)), ...now];
  },
  // `abort` would drop a steer that is waiting.
  interrupt: () => rpc.interruptMainTurn({ flushQueued: true }),
  async set({ what, value }) {
    await setters[what](value);
    return settings();
  },
  async models() {
    const { list } = await rpc.model.list();
    return list.map((model) => ({ id: model.id, description: model.name ?? "" }));
  },
  async compact() {
    if (!(await rpc.history.compact()).success) throw new Error("Copilot did not compact it.");
  },
  async command({ command, input }) {
    const result = await rpc.commands.invoke({ name: command, input });
    if (result.kind === "agent-prompt") {
      const { prompt, displayPrompt, mode } = result;
      await session.send({ prompt, displayPrompt, agentMode: mode });
    }
    return result;
  },
  answer: ({ id, result }) => rpc.ui.handlePendingElicitation({ requestId: id, result }),
};

session.on(async ({ type, data, agentId }) => {
  if (type === "elicitation.requested") tell("form", data);
  if (type === "elicitation.completed") tell("form_closed", data);
  if (agentId) return;
  if (type === "user.message") {
    steers.delete(data.content);
    tell("took", { text: data.content });
  }
  if (type === "assistant.turn_start") tell("busy");
  if (type === "assistant.idle") {
    tell("idle");
    const texts = endangered.splice(0);
    if (data.aborted && texts.length) await sendDroppedSteers(texts);
  }
  if (type === "model.call_failure") {
    tell("retrying", { status: data.statusCode, detail: data.errorMessage ?? data.failureKind });
  }
  if (/^session\.(model_change|mode_changed|permissions_changed)$/.test(type)) {
    tell("settings", await settings());
  }
});

async function connect() {
  const [now, { processing }] = await Promise.all([settings(), rpc.metadata.isProcessing()]);
  channel = openSideChannel(calls);
  tell("settings", now);
  tell("conversation", { id: session.sessionId, file: join(session.workspacePath, "events.jsonl") });
  if (processing) tell("busy");
}

async function followTheFront() {
  for (; ; await pause(LOOK_EVERY_MS)) {
    if (await isInFront()) {
      if (!channel || channel.isClosed()) await connect();
    } else {
      channel = channel?.close();
    }
  }
}

followTheFront();
