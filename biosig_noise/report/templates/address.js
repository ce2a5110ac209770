// What is shown, kept after the # of the page's address.

const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

let addressTimer = null;
let waitingEntries = null;

// At once, but not at the rate of a drag, which browsers refuse.
function writeAddress(entries) {
  waitingEntries = entries;
  if (addressTimer) return;
  const parts = Object.entries(entries).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(parts)}`.replaceAll("%2C", ","));
  waitingEntries = null;
  addressTimer = setTimeout(() => {
    addressTimer = null;
    if (waitingEntries) writeAddress(waitingEntries);
  }, 300);
}
