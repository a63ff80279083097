const markup = "users' text must stay text: build elements with dom.js";

module.exports = [
  require("@eslint/js").configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names.
      "eqeqeq": "error",
      "max-len": ["error", 100],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write", "createContextualFragment"]
          .map((property) => ({ property, message: markup }))],
    },
  },
];
