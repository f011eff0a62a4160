const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const problem = /** @type {HTMLElement} */ (document.querySelector("#problem"));

async function render() {
  const { state } = await chrome.storage.session.get("state");
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-in]"))) {
    part.hidden = !part.dataset.in?.split(" ").includes(String(state));
  }
  form.querySelector("input")?.focus();
}

/** @param {{action: string, code?: string}} request */
async function ask(request) {
  problem.textContent = "";
  problem.textContent = await chrome.runtime.sendMessage(request);
  if (!problem.textContent) form.reset();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  void ask({ action: "pair", code: String(new FormData(form).get("code")) });
});
for (const button of document.querySelectorAll("button[type=button]")) button.addEventListener("click", () => ask({ action: button.id }));
chrome.storage.session.onChanged.addListener(render);
void render();
