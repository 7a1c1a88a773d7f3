// The agent's own screen, in colour.

import { $, element, keep } from "./dom.js";
import { watchScreen } from "./server.js";

const BASIC = "#1c1c1c #e5534b #57ab5a #c69026 #539bf5 #b083f0 #39c5cf #c9ced6 #768390 #ff7b72 #6bc46d #daaa3f #6cb6ff #dcbdfb #56d4dd #fff".split(" ");
const FLAGS = ["bold", "dim", "italic", "underline", "strike"];

function colour(value) {
  if (value === undefined) return "";
  if (Array.isArray(value)) return `rgb(${value})`;
  if (value < 16) return BASIC[value];
  if (value >= 232) return colour(Array(3).fill(10 * value - 2312));
  const steps = [36, 6, 1].map((size) => Math.floor((value - 16) / size) % 6);
  return colour(steps.map((step) => step && 55 + 40 * step));
}

function run([text, style]) {
  const made = element("span", { className: FLAGS.filter((flag) => style[flag]).join(" ") }, text);
  const [fore, back] = [colour(style.fg), colour(style.bg)];
  made.style.color = style.inverse ? back || "var(--screen)" : fore;
  made.style.background = style.inverse ? fore || "var(--screen-text)" : back;
  return made;
}

export function drawScreen(session, isVisible) {
  const place = $("screen");
  place.hidden = !isVisible;
  watchScreen(isVisible ? session.name : "");
  if (!isVisible) return;
  const { frame, cause = "Loading…" } = session.screen ?? {};
  const rows = frame?.rows ?? [[[cause, {}]]];
  const isAtEnd = place.scrollHeight - place.scrollTop - place.clientHeight < 20;
  keep(place, rows.map((runs, y) => [y, runs, () => element("div", {}, ...runs.map(run))]));
  if (isAtEnd) place.scrollTop = place.scrollHeight;
}
