// Runs inside pi, which loads it again for each conversation.
import { openSideChannel } from "./side_channel.mjs";

export default function (pi) {
  let channel;
  const tell = (event, data) => channel?.tell(event, data);
  const settings = (model) => ({
    model: model && `${model.provider}/${model.id}`,
    effort: pi.getThinkingLevel(),
    mode: "bypassPermissions",
  });

  pi.on("session_start", (_, context) => {
    channel = openSideChannel({
      // Without `deliverAs`, a turn that a person has just begun would make it fail.
      send: ({ text }) => pi.sendUserMessage(text, { deliverAs: "followUp" }),
      interrupt: () => context.abort(),
      models: () =>
        context.modelRegistry.getAvailable().map((m) => ({ id: `${m.provider}/${m.id}` })),
      compact: () => new Promise((onComplete, onError) => context.compact({ onComplete, onError })),
    });
    const { sessionManager: saved } = context;
    tell("settings", settings(context.model));
    tell("conversation", { id: saved.getSessionId(), file: saved.getSessionFile() });
  });
  pi.on("session_shutdown", () => channel?.close());
  pi.on("agent_start", () => tell("busy"));
  pi.on("agent_end", () => tell("idle"));
  pi.on("model_select", ({ model }) => tell("settings", settings(model)));
  pi.on("thinking_level_select", (_, context) => tell("settings", settings(context.model)));
  // pi saves nothing before its first reply, so until then this is the only proof of arrival.
  pi.on("message_end", ({ message: { role, content } }) => {
    if (role === "user") tell("took", { text: content.map((part) => part.text ?? "").join("") });
  });
}
