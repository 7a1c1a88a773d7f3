// What a session is waiting for: its dialog, and its pending messages.

import { button, call, element, pathOf, tell } from "./common.js";

const REASONS = {
  foreign_draft: "a draft in the terminal is blocking delivery",
  typing: "a person is at the keyboard",
  dialog: "a dialog is open",
  busy: "waiting for the turn to end",
  tool_pending: "a tool may be about to ask for permission",
  usage_limit: "waiting for a usage limit to reset",
  account: "the account failed the last turn",
  exited: "the session has exited",
};
const AGENTS = { claude: "Claude", opencode: "OpenCode", codex: "Codex", copilot: "Copilot" };

const row = (...children) => element("div", { className: "actions" }, ...children);

export function dialogCard({ name, dialog }) {
  const answer = (options, text) =>
    call("POST", `${pathOf(name)}/answer`, { options, text, dialog: dialog.id });
  const card = element(
    "section",
    { className: "card" },
    element("small", {}, dialog.kind),
    element("h3", {}, dialog.title),
    dialog.body && element("pre", {}, dialog.body),
  );
  if (dialog.kind === "other") {
    card.append(element("p", {}, `Answer it at the keyboard: termdrive attach ${name}`));
    return card;
  }
  // A terminal lists its row for free text among the options.
  const labels = dialog.options.filter((label) => !/^(Type something|Tell Claude what)/.test(label));
  const words = element("input", { placeholder: "Your own words", ariaLabel: "Your own words" });
  const boxes = dialog.multiple ? labels.map((value) => element("input", { type: "checkbox", value })) : [];
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const choices = dialog.multiple
    ? boxes.map((box) => element("label", {}, box, box.value))
    : labels.map((label) => button(label, () => answer([label])));
  card.append(row(...choices));
  if (dialog.kind === "permission") {
    words.placeholder = words.ariaLabel = "Why not";
    card.append(row(words, button("Refuse and say why", () => answer(["reject"], words.value || undefined))));
  } else if (dialog.multiple || dialog.free_text) {
    const submit = button("Submit", () => answer(ticked(), words.value || undefined), "primary");
    card.append(row(dialog.free_text && words, submit));
  }
  return card;
}

export function pendingRow({ name, agent, draft }, { id, text, state, reason }) {
  const path = `${pathOf(name)}/messages/${encodeURIComponent(id)}`;
  const why = {
    held: REASONS[reason] ?? `held: ${reason}`,
    queued: `queued in ${AGENTS[agent] ?? agent}`,
    unknown: "written, but never confirmed",
  };
  async function clear() {
    if (!confirm(`Discard this draft?\n\n${draft}`)) return;
    const { discarded } = await call("POST", `${pathOf(name)}/clear`, { draft });
    tell(`Discarded: ${discarded}`);
  }
  return element(
    "li",
    { className: "card" },
    element("p", {}, text.length > 300 ? `${text.slice(0, 300)}…` : text),
    row(
      element("small", { className: "gap" }, why[state] ?? state),
      reason === "foreign_draft" && button("Clear composer", clear),
      state === "unknown" && button("Retry", () => call("POST", `${path}/retry`)),
      ["held", "unknown"].includes(state) && button("Cancel", () => call("DELETE", path)),
    ),
  );
}
