// The open dialog, with all that is being decided.

import { $, button, element, faint, field, keepOne, rendered, row } from "./dom.js";

const READING_MS = 800;
const KINDS = {
  permission: "Permission",
  question: "Question",
  plan: "Plan",
  trust: "Trust",
  resume: "Large conversation",
  limit: "Usage limit",
  picker: "Open in the terminal",
};

export const wordsKey = (dialog) => `dialog ${dialog.id}`;

// It takes no tap until it could have been read, and one that comes too early begins the wait anew.
function guard(controls) {
  let timer;
  function wait() {
    clearTimeout(timer);
    controls.ariaDisabled = "true";
    timer = setTimeout(() => (controls.ariaDisabled = null), READING_MS);
  }
  function refuse(event) {
    if (!controls.ariaDisabled || !event.target.closest("button, label.box")) return;
    event.preventDefault();
    event.stopPropagation();
    wait();
  }
  controls.addEventListener("click", refuse, { capture: true });
  controls.wait = wait;
  wait();
  return controls;
}

function controlsOf(session, dialog) {
  const { unsent } = session;
  const key = wordsKey(dialog);
  const remember = element("input", { type: "checkbox" });
  const answer = (options, withWords) =>
    session.act(
      key,
      async () => {
        const text = (withWords && words.value.trim()) || undefined;
        await session.post("answer", { options, text, dialog: dialog.id, remember: remember.checked });
        if (text) unsent.setAside(key, "");
      },
      0,
    );
  const label = dialog.kind === "permission" ? "Why not" : "Your own words";
  const words = element("textarea", { rows: 1, placeholder: label, ariaLabel: label });
  words.value = unsent.aside[key] ?? "";
  words.oninput = () => unsent.setAside(key, words.value);
  const described = (label, about) => element("span", {}, label, about && faint(about));
  const boxes = dialog.choices.map(([value]) => element("input", { type: "checkbox", value }));
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const choices = dialog.choices.map(([label, about], place) =>
    dialog.multiple
      ? field(described(label, about), boxes[place])
      : button(described(label, about), () => answer([label]), "choice"),
  );
  const parts = [element("div", { className: "choices" }, ...choices)];
  if (dialog.kind === "permission") {
    parts.push(row(words, button("Reject", () => answer(["reject"], true))));
  } else if (dialog.multiple || dialog.free_text) {
    const submit = () => (ticked().length || words.value.trim() ? answer(ticked(), true) : words.focus());
    parts.push(row(dialog.free_text && words, button("Submit", submit)));
  }
  if (dialog.kind === "plan") parts[0].append(button("Decline the plan", () => answer(["reject"]), "choice"));
  if (dialog.kind === "picker") parts.push(row(button("Close it", () => answer(["cancel"]))));
  if (dialog.kind === "trust") parts.unshift(field("Answer so for every folder from now on", remember));
  if (dialog.kind === "resume") parts.unshift(field("Answer so from now on", remember));
  return guard(element("div", { className: "controls", role: "group", ariaLabel: "Answers" }, ...parts));
}

function card(session, dialog) {
  const isKnown = dialog.kind !== "other" && (dialog.options.length || dialog.free_text || dialog.kind === "picker");
  const atTheKeyboard = dialog.overlay
    ? "Somebody has opened this in the terminal. Messages wait until it is closed there."
    : "This can only be answered in the agent's own terminal. Screen shows it.";
  const body = rendered(dialog.html, "body");
  body.prepend(element("h3", {}, faint(KINDS[dialog.kind] ?? "Dialog"), dialog.title));
  body.tabIndex = 0;
  return element(
    "section",
    { className: "card", ariaLabel: "Dialog" },
    body,
    isKnown ? controlsOf(session, dialog) : element("p", { className: "controls" }, atTheKeyboard),
  );
}

export function drawCard(session) {
  const dialog = session?.status.dialog;
  const hadFocus = $("dialog").contains(document.activeElement);
  keepOne($("dialog"), dialog && [session.name, dialog], () => card(session, dialog));
  $("dialog").ariaBusy = dialog && session.isActing(wordsKey(dialog)) ? "true" : null;
  // Never onto an answer, where a second Enter would give it.
  if (hadFocus && document.activeElement === document.body) {
    ($("dialog").querySelector(".body") ?? $("conversation")).focus();
  }
}

// A card that came while the page was hidden, or lay under a sheet, is new to its reader.
for (const uncovering of ["visibilitychange", "sheetclosed"]) {
  document.addEventListener(uncovering, () => $("dialog").querySelector(".controls")?.wait?.());
}
