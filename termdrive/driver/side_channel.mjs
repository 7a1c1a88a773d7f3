// The extension's end of the side channel: JSON lines over loopback, after a token.
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { createInterface } from "node:readline";

/** Serves `calls` to the runner. A newer connection replaces this one. */
export function openSideChannel(calls) {
  const { port, token } = JSON.parse(readFileSync(new URL("address.json", import.meta.url)));
  const socket = connect({ host: "127.0.0.1", port, noDelay: true });
  const write = (message) => socket.write(`${JSON.stringify(message)}\n`);
  const lines = createInterface({ input: socket });
  // The runner ends the agent when it goes, so there is nothing to report.
  for (const source of [socket, lines]) source.on("error", () => {});
  socket.write(`${token}\n`);
  lines.on("line", async (line) => {
    const { id, call, given } = JSON.parse(line);
    try {
      write({ id, result: (await calls[call](given)) ?? null });
    } catch (error) {
      write({ id, error: String(error?.message ?? error) });
    }
  });
  return {
    tell: (event, data = {}) => write({ event, ...data }),
    close: () => void socket.end(),
    isClosed: () => socket.destroyed,
  };
}
