// Not a module, so that it runs before the first paint and the other theme never flashes.
try {
  document.documentElement.dataset.theme = localStorage.getItem("gangway.theme") ?? "";
} catch {
  // Storage is blocked, and the system's theme applies.
}
