// Runs once, before the snapshot. No limit depends on it: the host checks whatever it is handed.
(function install(log, read) {
  "use strict";
  // Taken now, because a script may replace them.
  const { parse, stringify } = JSON;
  const { Error, String, TypeError, parseInt } = globalThis;
  const { assign, hasOwn } = Object;
  const { isError } = Error;

  function show(value) {
    if (isError(value)) return `${value.name}: ${value.message}`;
    if (typeof value !== "object") return String(value);
    try {
      return stringify(value) ?? String(value);
    } catch {
      return "[object]";
    }
  }

  function print(...values) {
    let line = "";
    for (let i = 0; i < values.length; i++) line += (i > 0 ? " " : "") + show(values[i]);
    log(`${line}\n`);
  }

  async function research(locator) {
    if (typeof locator !== "string") {
      throw assign(new TypeError("research takes one string"), { code: "bad_locator", hint: "Write it as SOURCE/PATH." });
    }
    const answer = parse(read(locator));
    if (!hasOwn(answer, "error")) return answer;
    const { code, message, hint } = answer.error;
    throw assign(new Error(message), { code, hint });
  }

  // The engine's own generator was seeded before the snapshot. This one is sfc32.
  let a, b, c, counter;
  function next() {
    const word = (a + b + counter) | 0;
    counter = (counter + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + word) | 0;
    return word;
  }

  let isMixed = false;
  Math.random = function random() {
    // Similar seeds would otherwise begin alike.
    if (!isMixed) for (let i = 0; i < 15; i++) next();
    isMixed = true;
    return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  };

  globalThis.console = { log: print, info: print, warn: print, error: print };
  globalThis.research = research;

  return {
    begin(input, seed) {
      const word = (at) => parseInt(seed.slice(at, at + 8), 16) | 0;
      a = word(0);
      b = word(8);
      c = word(16);
      counter = word(24);
      globalThis.input = parse(input);
    },
    encode(value) {
      const json = stringify(value ?? null);
      if (json === undefined) throw new TypeError(`this ${typeof value} has no JSON form`);
      return json;
    },
    describe(thrown) {
      if (!isError(thrown)) return `uncaught ${show(thrown)}`;
      return typeof thrown.hint === "string" ? `${show(thrown)} (${thrown.code}). ${thrown.hint}` : show(thrown);
    },
    trace: (thrown) => `${thrown?.stack}`,
  };
});
