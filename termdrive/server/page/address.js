// The address names the session, its view and perhaps a message. It is all in the fragment, which
// is sent to no server.

export function hrefOf(session, more = {}) {
  return `#${new URLSearchParams(session ? { session, ...more } : {})}`;
}

export function go(session, more) {
  location.hash = hrefOf(session, more);
}

// A token leaves the address bar at once. A link with nothing else goes back to where this tab was.
export function readAddress() {
  let given = new URLSearchParams(location.hash.slice(1));
  if (given.has("token")) {
    localStorage.token = given.get("token");
    given.delete("token");
    given = given.size ? given : new URLSearchParams(sessionStorage.address);
    history.replaceState(null, "", `#${given}`);
  }
  sessionStorage.address = given;
  return { name: given.get("session"), view: given.get("view") ?? "conversation", at: given.get("at") };
}
