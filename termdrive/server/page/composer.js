// Writing and sending a message.

import { wordsKey } from "./card.js";
import { $ } from "./dom.js";
import { editKey } from "./pending.js";
import { state } from "./state.js";

export function send(session, when) {
  const { unsent } = session;
  return session.act(
    "send",
    async () => {
      const sending = unsent.beginSending();
      session.entries.isFollowing = true;
      try {
        const { altered } = await session.post("messages", { ...sending, when, timeout: 5 });
        unsent.confirm(sending);
        if (altered.length) session.remark = `Not quite as written: ${altered.join("; ")}`;
      } catch (error) {
        if (["failed", "cancelled"].includes(error.answer?.state)) unsent.save({ sending: null });
        else if (error.answer?.id) unsent.confirm(sending); // It is stored, and shows as pending.
        throw error;
      }
    },
    0,
  );
}

// A message may have arrived although its answer was lost.
export async function settle({ unsent, get, isActing }) {
  const { sending } = unsent;
  if (!sending || isActing("send")) return;
  const receipt = await get(`messages/${sending.id}`).catch(() => null);
  if (receipt && !["failed", "cancelled"].includes(receipt.state)) unsent.confirm(sending);
}

// Words for a dialog that has closed, or for a message that has gone out, move to the composer.
function rescue({ unsent, status, isActing }) {
  const held = status.pending.filter((message) => message.state === "held");
  const open = [status.dialog && wordsKey(status.dialog), ...held.map(editKey)];
  for (const [key, words] of Object.entries(unsent.aside)) {
    if (open.includes(key) || isActing(key) || document.querySelector("dialog[open]")) continue;
    unsent.setAside(key, "");
    unsent.append(words);
  }
}

export function drawComposer(session) {
  const { status, unsent } = session;
  if (document.hasFocus()) rescue(session); // Another tab may be sending them.
  if ($("text").value !== unsent.text) $("text").value = unsent.text;
  const isAtWork = ["busy", "needs_input"].includes(status.state);
  $("queue").textContent = isAtWork ? "Queue" : "Send";
  $("queue").disabled = status.state === "exited";
  $("steer").hidden = !(isAtWork && session.can("steer"));
  $("interrupt").hidden = !isAtWork;
  $("composer").ariaBusy = session.isActing("send") ? "true" : null;
  $("composer").classList.toggle("empty", !unsent.text);
}

$("text").oninput = () => state.open.unsent.save({ text: $("text").value });
$("text").onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) $("queue").click();
};
$("composer").onsubmit = (event) => {
  event.preventDefault();
  const [session, when] = [state.open, event.submitter.value];
  const hasText = Boolean(session.unsent.text.trim());
  if (when === "interrupt") {
    session.act("interrupt", () => (hasText ? send(session, when) : session.post("interrupt")));
  } else if (hasText) {
    send(session, when);
  }
};
