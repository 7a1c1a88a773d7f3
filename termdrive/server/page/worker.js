// Opens the session of a notification that was tapped. It handles no request.

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});

async function open(address) {
  const [tab] = await clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!tab) return clients.openWindow(`/${address}`);
  tab.postMessage(address);
  return tab.focus();
}
