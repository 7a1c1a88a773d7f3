// Requests to the server, and building elements. Text is only ever added as text.

// The token comes in the fragment, which is sent to no server, and leaves the address bar at once.
const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) {
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname);
}

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function tell(text) {
  Object.assign($("notice"), { textContent: text, hidden: !text, onclick: () => tell("") });
}

export async function reporting(action) {
  try {
    return await action();
  } catch (error) {
    tell(error.message);
  }
}

export function button(label, action, className = "") {
  const made = element("button", { type: "button", className }, label);
  made.onclick = async () => {
    made.disabled = true;
    tell("");
    await reporting(action);
    made.disabled = false;
    dispatchEvent(new Event("acted"));
  };
  return made;
}

// Rebuilds only on a change, so that what a person is typing or about to tap stays put.
export function show(container, data, build) {
  const key = JSON.stringify(data);
  if (container.dataset.shown !== key) container.replaceChildren(...build());
  container.dataset.shown = key;
}

export async function request(method, path, body, signal) {
  const headers = {
    authorization: `Bearer ${sessionStorage.getItem("token")}`,
    "content-type": "application/json",
  };
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const call = async (...parts) => (await request(...parts)).json();
export const pathOf = (name) => `/sessions/${encodeURIComponent(name)}`;
