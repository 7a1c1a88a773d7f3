// The model, effort and mode. Nothing changes until it is applied.

import { element, field, say } from "./dom.js";
import { options, sheet } from "./sheets.js";
import { changed, state } from "./state.js";

const CONTROLS = { model: "Model", effort: "Effort", mode: "Mode" };
const USUAL_MODES = ["default", "acceptEdits", "plan", "bypassPermissions"];

// A value that is only scheduled stands beside the one that holds now.
export function describeSettings({ scheduled, ...status }) {
  const both = (name) => [status[name], scheduled[name] && `→ ${scheduled[name]} next`].filter(Boolean).join(" ");
  return Object.keys(CONTROLS).map(both).filter(Boolean).join(" · ");
}

function isLaxer(wanted, now) {
  const { laxness } = state.setup;
  return (laxness[wanted] ?? Infinity) > (laxness[now] ?? laxness.default);
}

export function changeSettings(session) {
  const { status } = session;
  const record = state.setup.agents[status.agent];
  const before = (name) => status.scheduled[name] ?? status[name] ?? "";
  const selects = Object.fromEntries(Object.keys(CONTROLS).map((name) => [name, element("select")]));
  const { model, effort, mode } = selects;
  const note = element("p", { className: "faint", role: "status" }, "Asking for its models…");
  const agreed = element("input", { type: "checkbox" });
  const warning = field("Yes, let it do more without asking", agreed);

  function fill(name, values, keepsBefore = true) {
    const all = new Set([...(keepsBefore ? [before(name)] : [""]), ...values]);
    options(selects[name], [...all].map((value) => [value, value || "As it is"]), selects[name].value);
  }
  function fillEfforts() {
    const isTheSame = model.value === before("model");
    const chosen = session.models?.find((one) => one.id === model.value || (isTheSame && one.current));
    fill("effort", chosen?.efforts.length ? chosen.efforts : (record.efforts ?? []), isTheSame);
  }
  function fillModels() {
    fill("model", session.models?.map((one) => one.id) ?? []);
    fillEfforts();
  }
  model.onchange = fillEfforts;
  mode.onchange = () => {
    agreed.required = mode.value !== before("mode") && isLaxer(mode.value, status.mode);
    [warning.hidden, agreed.checked] = [!agreed.required, false];
  };
  fill("mode", record.modes ?? USUAL_MODES);
  mode.onchange();
  fillModels();
  if (session.models) say(note, "");
  else {
    const listed = session.get("models").then((models) => (session.models = models));
    listed.then(
      () => (fillModels(), say(note, "")),
      (error) => say(note, `Its models cannot be listed now. ${error.message}`),
    );
  }

  const fields = Object.entries(CONTROLS).map(([name, label]) => field(label, selects[name]));
  sheet(`Settings of ${session.name}`, [...fields, warning, note], "Apply", async () => {
    const chosen = Object.entries(selects).filter(([name, { value }]) => value && value !== before(name));
    if (!chosen.length) return;
    const results = await session.post("set", Object.fromEntries(chosen.map(([name, { value }]) => [name, value])));
    if (model.value !== before("model")) session.models = null; // They say which is current.
    const refused = results.find(({ outcome }) => outcome === "unsupported");
    if (refused) throw new Error(`The ${refused.name} was not changed. ${refused.detail}`);
    const late = results.find(({ outcome }) => outcome === "needs_restart");
    session.remark = late && `The ${late.name} applies once the session is stopped and resumed.`;
    changed();
  });
}
