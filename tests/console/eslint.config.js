// Paths are relative to the root of the repository, where `npm run lint` runs ESLint.

import js from "@eslint/js";
import globals from "globals";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": "error", "no-eval": "error" } },
  {
    files: ["src/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...MARKUP_SINKS.map((property) => ({ property, message: "Build nodes with h()." })),
      ],
    },
  },
  // Some of a scenario's functions run in the page.
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
