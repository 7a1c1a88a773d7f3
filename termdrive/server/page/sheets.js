// A sheet over the page. It closes once its action has worked, and else says why that did not.

import { button, element, row, say } from "./dom.js";
import { changed } from "./state.js";

const DOUBLE_TAP_MS = 400;

export function sheet(title, parts, label, action) {
  const failure = element("p", { className: "banner", role: "alert", hidden: true });
  const submit = label && element("button", { className: "primary" }, label);
  const close = button(label ? "Cancel" : "Close", () => made.close());
  const form = element("form", {}, element("h2", {}, title), ...parts, failure, row(close, submit));
  const made = element("dialog", { ariaLabel: title }, form);
  const openedAt = performance.now();
  // The second half of the double tap that opened it must not land on one of its buttons.
  const isEcho = (event) => event.detail > 1 && performance.now() - openedAt < DOUBLE_TAP_MS;
  made.addEventListener("click", (event) => isEcho(event) && (event.preventDefault(), event.stopPropagation()), true);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    say(failure, "");
    try {
      await action();
      made.close();
    } catch (error) {
      say(failure, error.message);
      if (!made.open) open(); // It was closed meanwhile, and its failure must not go unseen.
    }
    form.ariaBusy = null;
  };
  made.onclose = () => {
    if (!made.open) made.remove();
    document.dispatchEvent(new Event("sheetclosed"));
    changed();
  };
  function open() {
    document.body.append(made);
    made.showModal();
  }
  open();
  return made;
}

export const confirmFirst = (title, words, label, action) =>
  sheet(title, [element("div", {}, words)], label, action);

// Each choice is [label, action], or false if it is not on offer.
export function menu(title, choices, ...parts) {
  const choose = ([label, action]) => button(label, () => (made.close(), action()), "choice");
  const list = element("div", { className: "choices" }, ...choices.filter(Boolean).map(choose));
  const made = sheet(title, [...parts, list]);
}

export function options(select, values, chosen) {
  const pairs = values.map((value) => (Array.isArray(value) ? value : [value, value]));
  select.replaceChildren(...pairs.map(([value, label]) => element("option", { value }, label)));
  if (pairs.some(([value]) => value === chosen)) select.value = chosen;
  return select;
}
