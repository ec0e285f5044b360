const { configs } = require("@eslint/js");

const names = ["BroadcastChannel", "Blob", "URL", "addEventListener", "document", "localStorage", "location", "performance", "setTimeout", "XMLHttpRequest"];
const globals = Object.fromEntries(names.map((name) => [name, "readonly"]));

module.exports = [configs.recommended, { files: ["*.js"], languageOptions: { sourceType: "module", globals } }];
