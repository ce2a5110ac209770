// What the browser keeps for a page. It may refuse: in a private window, or when it is full.

function recall(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(`biosig-noise ${key}`));
  } catch {
    return null;
  }
}

// Tells whether it was kept.
function remember(storage, key, value) {
  try {
    window[storage].setItem(`biosig-noise ${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
