const { configs } = require("@eslint/js");

module.exports = [configs.recommended, { files: ["*.js"], languageOptions: { sourceType: "script" } }];
