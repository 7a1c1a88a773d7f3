// Building elements. Text is only ever added as text; `rendered` takes the server's own HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const row = (...children) => element("div", { className: "row" }, ...children);
export const faint = (text) => element("small", { className: "faint" }, text);
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

// Whoever gets the port after our server could send this. The page's policy bars all else that acts.
export function rendered(html, className = "") {
  const { content } = element("template", { innerHTML: html });
  for (const redirect of content.querySelectorAll("meta")) redirect.remove();
  return element("div", { className }, content);
}

export function button(label, onclick, className = "") {
  return element("button", { type: "button", className, onclick }, label);
}

export function field(label, input) {
  const isBox = input.type === "checkbox" || input.type === "radio";
  const parts = isBox ? [input, element("span", {}, label)] : [element("span", {}, label), input];
  return element("label", { className: isBox ? "box" : "field" }, ...parts);
}

export function say(place, text) {
  if (place.textContent !== (text ?? "")) place.textContent = text ?? "";
  place.hidden = !text;
}

const built = new WeakMap();

// Each item is [key, version, build]. An element is built anew only when its version changes,
// so that what a person is reading, typing into or about to tap stays put.
export function keep(container, items) {
  const before = built.get(container) ?? new Map();
  const now = new Map();
  for (const [key, facts, build] of items) {
    const version = JSON.stringify(facts);
    now.set(key, before.get(key)?.version === version ? before.get(key) : { version, made: build() });
  }
  const focused = [...before].find(([, { made }]) => made === document.activeElement)?.[0];
  for (const [key, { made }] of before) if (now.get(key)?.made !== made) made.remove();
  let place = container.firstChild;
  for (const { made } of now.values()) {
    if (made === place) place = place.nextSibling;
    else container.insertBefore(made, place);
  }
  now.get(focused)?.made.focus();
  built.set(container, now);
}

export const keepOne = (container, facts, build) => keep(container, facts ? [["", facts, build]] : []);
