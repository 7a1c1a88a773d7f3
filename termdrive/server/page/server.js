// Requests to the server, and the one connection on which it tells of every change.

const SILENCE_MS = 8000;
const RECONNECT_MS = 1000;
const UNREACHABLE = "termdrive cannot be reached.";
const STALE = "This link no longer works. Open the one that termdrive printed when it last started.";

export const pathOf = (name) => `/sessions/${encodeURIComponent(name)}`;

// An error's `answer` is the server's, and is missing if none came.
export async function call(method, path, body) {
  const headers = { authorization: `Bearer ${localStorage.token}`, "content-type": "application/json" };
  let response, answer;
  try {
    const { signal } = cut;
    response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
    answer = response.status >= 500 ? { cause: "termdrive met an error." } : await response.json();
  } catch {
    throw new Error(UNREACHABLE);
  }
  if (response.ok) return answer;
  const words = response.status === 401 ? STALE : (answer.cause ?? answer.error);
  throw Object.assign(new Error(words), { answer, status: response.status });
}

let cut = new AbortController();
let socket = null;
let watchedScreen = "";

export function watchScreen(name) {
  if (name !== watchedScreen && socket?.readyState === WebSocket.OPEN) socket.send(name);
  watchedScreen = name;
}

export async function listen(onNews, onTrouble) {
  for (;;) {
    let failure = null;
    await untilClosed((news, isFirst) => {
      failure = news.failure;
      if (!failure) onNews(news, isFirst);
    });
    onTrouble(failure ?? (await whyClosed()));
    await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
  }
}

function untilClosed(onNews) {
  return new Promise((closed) => {
    const token = /^[\w-]+$/.test(localStorage.token ?? "") ? localStorage.token : "none";
    const ours = (socket = new WebSocket(`ws://${location.host}/page/changes`, ["termdrive", token]));
    let silence;
    let isFirst = true;
    function close() {
      clearTimeout(silence);
      ours.onmessage = ours.onclose = null;
      ours.close();
      closed();
    }
    // A phone that has changed networks is told nothing: its connections only fall silent.
    function expectMore() {
      clearTimeout(silence);
      silence = setTimeout(() => {
        cut.abort();
        cut = new AbortController();
        close();
      }, SILENCE_MS);
    }
    expectMore();
    ours.onopen = () => watchedScreen && ours.send(watchedScreen);
    ours.onclose = close;
    ours.onmessage = ({ data }) => {
      expectMore();
      const news = JSON.parse(data);
      onNews(news, isFirst && Boolean(news.statuses));
      isFirst &&= !news.statuses;
    };
  });
}

// A WebSocket does not say why it was refused.
async function whyClosed() {
  const headers = { authorization: `Bearer ${localStorage.token}` };
  const asked = fetch("/page/setup", { headers, signal: AbortSignal.timeout(RECONNECT_MS) });
  const isStale = (await asked.catch(() => null))?.status === 401;
  return isStale ? STALE : `${UNREACHABLE} Trying again; what you have typed is kept.`;
}
