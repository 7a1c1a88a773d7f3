// The transcript. It follows the newest until its reader scrolls up, and then keeps their place.

import { $, button, element, faint, keep, rendered, say } from "./dom.js";
import { messageMenu } from "./menus.js";
import { state } from "./state.js";

const NEAR = 40;
const scroller = $("conversation");
const SPEAKERS = { user: "You", assistant: "Agent", tool: "Tool", notice: "Note" };
let shown = null;
let reached = null;

function entryRow(session, entry) {
  const { opened } = session.entries;
  const marks = ["inherited", "historical", "failed"].filter((mark) => entry[mark]);
  const content = rendered(entry.html, "content");
  content.querySelectorAll("details").forEach((fold, number) => {
    const key = `${entry.id} ${number}`;
    fold.open = opened.has(key);
    fold.firstChild.onclick = () => {
      if (fold.open) opened.delete(key);
      else opened.add(key);
      session.entries.isFollowing &&= fold.open; // What was opened must not scroll away.
    };
  });
  if (entry.historical) content.append(faint("The model no longer sees this."));
  const menu = button("⋯", () => messageMenu(session, entry), "quiet more");
  menu.ariaLabel = "Actions for this message";
  const made = element(
    "li",
    { className: [entry.role, ...marks].join(" ") },
    element("span", { className: "unseen" }, `${SPEAKERS[entry.role]}: `),
    content,
    entry.role !== "notice" && menu,
  );
  made.dataset.id = entry.id;
  return made;
}

const rowOf = (id) => $("transcript").querySelector(`[data-id="${CSS.escape(id)}"]`);

function scrollTo(top) {
  scroller.scrollTop = top;
  shown.scrollTop = scroller.scrollTop;
}

function follow() {
  if (shown?.isFollowing) scrollTo(scroller.scrollHeight);
}

export function drawConversation(session, isVisible) {
  scroller.hidden = !isVisible;
  if (!isVisible) return (shown = null);
  const { entries, status } = session;
  entries.catchUp(`${status.last_event} ${status.state} ${state.connections}`);
  const isAnother = shown !== entries;
  if (!isAnother) noteScrolling();
  shown = entries;
  const isInSight = (row) => row.offsetTop + row.offsetHeight > scroller.scrollTop;
  const anchor = !isAnother && !entries.isFollowing && [...$("transcript").children].find(isInSight);
  const offset = anchor && anchor.offsetTop - scroller.scrollTop;
  const rows = entries.list.map((one) => [one.id, [session.name, one.digest], () => entryRow(session, one)]);
  keep($("transcript"), rows);
  $("earlier").hidden = entries.isWhole || !entries.list.length;
  const whyEmpty = entries.isLoaded ? "Nothing has been said yet." : "Loading…";
  say($("silence"), (!state.trouble && entries.failure) || (rows.length ? "" : whyEmpty));
  const place = anchor && rowOf(anchor.dataset.id);
  if (isAnother) scrollTo(entries.scrollTop);
  else if (place && place.offsetTop - offset !== scroller.scrollTop) scrollTo(place.offsetTop - offset);
  reachLinked(entries);
  follow();
}

function reachLinked(entries) {
  const { address } = state;
  if (!address.at || reached === address) return;
  const linked = rowOf(address.at);
  if (!linked) return entries.reach(address.at);
  reached = address;
  entries.isFollowing = false;
  linked.classList.add("linked");
  scrollTo(linked.offsetTop - NEAR);
}

// Only a move up ends the following. Growth below, or a card that takes room, does not.
function noteScrolling() {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  if (!shown || scrollTop === shown.scrollTop) return;
  const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR;
  shown.isFollowing = isAtEnd || (shown.isFollowing && scrollTop > shown.scrollTop);
  shown.scrollTop = scrollTop;
}

scroller.onscroll = () => {
  noteScrolling();
  if (shown && !shown.isFollowing && scroller.scrollTop < 10 * NEAR) shown.loadEarlier();
};
$("earlier").onclick = () => shown.loadEarlier();
const resizes = new ResizeObserver(() => {
  noteScrolling();
  follow();
});
for (const part of [scroller, scroller.firstElementChild]) resizes.observe(part);
