// What is shown, kept after the # of the page's address.

const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Safari refuses more than 100 changes in 30 s, which one drag would make.
const [QUICK_CHANGES, COUNTED_MS, SLOW_MS] = [45, 30000, 600];
let [nChanges, addressTimer] = [0, null];

function writeAddress(entries) {
  const write = () => {
    const parts = Object.entries(entries).filter(([, value]) => value);
    history.replaceState(null, "", `#${new URLSearchParams(parts)}`.replaceAll("%2C", ","));
    nChanges++;
    setTimeout(() => nChanges--, COUNTED_MS);
  };
  clearTimeout(addressTimer);
  if (nChanges < QUICK_CHANGES) write();
  else addressTimer = setTimeout(write, SLOW_MS);
}
