// Starting and forking a session.

import { go } from "./address.js";
import { send } from "./composer.js";
import { element, faint, field } from "./dom.js";
import { call } from "./server.js";
import { options, sheet } from "./sheets.js";
import { sessionNamed, state } from "./state.js";

const line = (properties) => element("input", { autocapitalize: "off", spellcheck: false, ...properties });

function worktreeFields() {
  const wanted = element("input", { type: "checkbox" });
  const branch = line({ placeholder: "After the session's name" });
  const named = Object.assign(field("Branch", branch), { hidden: true });
  wanted.addEventListener("change", () => (named.hidden = !wanted.checked));
  const parts = [field("In a worktree of its own", wanted), named];
  return { parts, wanted, value: () => wanted.checked && (branch.value.trim() || true) };
}

export function start() {
  const { agents, profiles, cwd } = state.setup;
  const agent = options(element("select"), Object.entries(agents).map(([name, { title }]) => [name, title]));
  const [profile, login] = [element("select"), element("p", { role: "status", className: "faint" })];
  const folder = line({ value: cwd, required: true });
  const name = line({ placeholder: "After its folder" });
  const worktree = worktreeFields();
  const prompt = element("textarea", { rows: 3, value: localStorage.firstPrompt ?? "" });
  prompt.oninput = () => (localStorage.firstPrompt = prompt.value);

  async function checkLogin() {
    const path = () => `/agents/${agent.value}/auth?${new URLSearchParams({ profile: profile.value })}`;
    const [asked, { title }] = [path(), agents[agent.value]];
    login.textContent = "Checking the sign-in…";
    const words = await call("GET", asked).then(
      ({ signed_in }) => (signed_in ? `${title} is signed in.` : `${title} is not signed in. Sign in on that machine first.`),
      (error) => error.message,
    );
    if (asked === path()) login.textContent = words;
  }
  profile.onchange = checkLogin;
  agent.onchange = () => {
    const fitting = Object.keys(profiles).filter((one) => ["", agent.value].includes(profiles[one]));
    options(profile, [["", "None"], ...fitting], profile.value);
    checkLogin();
  };
  agent.onchange();

  const parts = [field("Agent", agent), login, field("Folder", folder), field("Profile", profile)];
  parts.push(field("Name", name), ...worktree.parts, field("First prompt", prompt));
  sheet("New session", parts, "Start", async () => {
    const started = await call("POST", "/sessions", {
      agent: agent.value,
      cwd: folder.value.trim(),
      profile: profile.value || null,
      name: name.value.trim() || null,
      worktree: worktree.value(),
    });
    const session = await sessionNamed(started.name);
    session.unsent.append(prompt.value);
    localStorage.removeItem("firstPrompt");
    go(session.name);
    if (prompt.value.trim()) send(session, "queue");
  });
}

const STRATEGIES = {
  native: ["Native", "The agent branches the conversation itself, and keeps all of it."],
  replay: ["Replay", "A new conversation is given the latest part of this one as background."],
};

export function fork(parent, entry) {
  const worktree = worktreeFields();
  const radio = (value) => element("input", { type: "radio", name: "strategy", value, required: true });
  const radios = Object.keys(STRATEGIES).map(radio);
  const described = ([label, about]) => element("span", {}, label, faint(about));

  async function offer() {
    const wanted = worktree.wanted.checked;
    const query = new URLSearchParams({ worktree: wanted, ...(entry && { at: entry.id }) });
    const offered = await parent.get(`fork?${query}`).catch(() => Object.keys(STRATEGIES));
    if (wanted !== worktree.wanted.checked) return;
    for (const one of radios) one.disabled = !offered.includes(one.value);
    if (!radios.some((one) => one.checked && !one.disabled)) radios.find((one) => !one.disabled).checked = true;
  }
  worktree.wanted.onchange = offer;
  offer();

  const ways = radios.map((one) => field(described(STRATEGIES[one.value]), one));
  const group = element("div", { role: "radiogroup", ariaLabel: "How", className: "choices" }, ...ways);
  sheet(`Fork ${parent.name}`, [group, ...worktree.parts], "Fork", async () => {
    const strategy = radios.find((one) => one.checked).value;
    const { name } = await parent.post("fork", { at: entry?.id, strategy, worktree: worktree.value(), draft: false });
    if (entry?.role === "user") (await sessionNamed(name)).unsent.append(entry.text);
    go(name);
  });
}
