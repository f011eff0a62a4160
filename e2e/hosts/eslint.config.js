import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.nodeBuiltin }, rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["internal/**"], languageOptions: { globals: globals.browser } },
  { files: ["extension/**"], languageOptions: { globals: { ...globals.browser, chrome: "readonly" } } },
];
