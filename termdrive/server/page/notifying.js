// Tells a person who is looking elsewhere, or who uses a screen reader, that a session needs them.

import { hrefOf } from "./address.js";
import { $ } from "./dom.js";
import { state } from "./state.js";

const permission = () => globalThis.Notification?.permission;

// A phone's browser shows a notification only through a service worker.
async function notify({ name, dialog }) {
  await navigator.serviceWorker.register("worker.js");
  const about = { body: dialog.title, tag: `${name} ${dialog.id}`, data: hrefOf(name) };
  await (await navigator.serviceWorker.ready).showNotification(`${name} needs you`, about);
}

export function announce(before, status) {
  const isOpen = status.name === state.address.name;
  if (status.state === "needs_input" && status.dialog && status.dialog.id !== before?.dialog?.id) {
    $("announced").textContent = `${status.name} needs you: ${status.dialog.title}`;
    if (permission() === "granted" && !(isOpen && document.hasFocus())) notify(status);
  } else if (isOpen && before && before.state !== "idle" && status.state === "idle") {
    $("announced").textContent = `${status.name} is done: ${status.last_line}`;
  }
}

const offer = () => ($("notify").hidden = permission() !== "default");
$("notify").onclick = () => Notification.requestPermission().then(offer);
offer();
