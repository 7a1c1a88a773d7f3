// Stands for both Copilot's SDK and the side channel, so that a test chooses the order of things.
export const copilot = { steering: [], sent: [] };
export const runner = {};

let onConnect;
export const connected = new Promise((resolve) => (onConnect = resolve));

export function openSideChannel(calls) {
  Object.assign(runner, calls);
  onConnect();
  return { tell() {}, isClosed: () => false };
}

const returns = (value) => async () => value;

export const joinSession = returns({
  sessionId: "s",
  workspacePath: ".",
  connection: { sendRequest: returns({ sessionId: "s" }) },
  on: (handler) => (copilot.emit = (type, data) => handler({ type, data })),
  async send({ prompt, mode }) {
    (mode === "immediate" ? copilot.steering : copilot.sent).push(prompt);
  },
  rpc: {
    model: { getCurrent: returns({}) },
    mode: { get: returns("interactive") },
    permissions: { getMode: returns({}) },
    metadata: { isProcessing: returns({}) },
    queue: { pendingItems: async () => ({ steeringMessages: [...copilot.steering] }) },
  },
});
