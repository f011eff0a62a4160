// The theme switch, copy buttons and filters.

/**
 * Reads a preference, after changing it if a value is given. The empty value forgets it.
 * @param {string} name
 * @param {string} [value]
 */
export function preference(name, value) {
  const key = `gangway.${name}`;
  try {
    if (value) localStorage.setItem(key, value);
    else if (value === "") localStorage.removeItem(key);
    return localStorage.getItem(key) ?? "";
  } catch {
    return value ?? ""; // Storage is blocked, so a choice lasts as long as the page.
  }
}

/** Switching back to the system's theme follows the system again. */
function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = preference("theme", other === system ? "" : other);
}

/**
 * @param {Element} button
 * @param {Element} command
 */
async function copy(button, command) {
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(command);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

export function startControls() {
  document.getElementById("theme")?.addEventListener("click", switchTheme);
  document.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.hasAttribute("data-copy") && target.previousElementSibling) void copy(target, target.previousElementSibling);
  });
  // Unused filters stay out of the address, which people share.
  document.forms.namedItem("filters")?.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}
