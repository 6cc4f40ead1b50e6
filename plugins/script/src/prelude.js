// Gives a script `console` and `tools` and starts it. Returns a function that tells how it
// ended, to be called once no promise job is left.
// oxlint-disable-next-line no-unused-expressions -- the host evaluates this file for its value
(function start(code, toolNames, callTool, compile) {
  "use strict";
  const MAX_LOGGED = 1_000_000;
  const MAX_QUOTED = 200;
  const logged = [];
  const unhandled = new Map();
  let loggedLength = 0;
  let firstCutResult;
  let outcome;

  function jsonValue(_key, value) {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    // JSON would turn NaN into null, and has no BigInt.
    const isInexact = typeof value === "number" && !Number.isFinite(value);
    const isText = typeof value === "bigint" || value instanceof Error || value instanceof RegExp;
    return isInexact || isText ? String(value) : value;
  }

  function show(value) {
    const plain = jsonValue("", value);
    return typeof plain === "object" ? JSON.stringify(plain, jsonValue) : String(plain);
  }

  function log(...values) {
    if (loggedLength > MAX_LOGGED) return;
    const line = values.map(show).join(" ");
    logged.push(line.slice(0, MAX_LOGGED - loggedLength));
    loggedLength += line.length + 1;
    if (loggedLength > MAX_LOGGED) logged.push("[cut: the rest of the console output is left out]");
  }

  function useTool(name, parameters = {}) {
    const json = JSON.stringify(parameters);
    const text = callTool(name, json);
    // A script may not notice this ending, and go on to compute from a part of its data.
    const cut = /\n\[cut: (.*)\]$/.exec(text.slice(-MAX_QUOTED));
    if (cut) firstCutResult ??= `[${name}(${json.slice(0, MAX_QUOTED)}) was cut: ${cut[1]}]`;
    return text;
  }

  function explain(error) {
    const parts = [show(error)];
    const lines = code.split("\n");
    const frames = [...String(error?.stack).matchAll(/\bscript:(\d+)/g)];
    const numbers = new Set(frames.map((frame) => Math.min(Number(frame[1]), lines.length)));
    for (const number of numbers) {
      parts.push(`  at line ${number}: ${lines[number - 1]?.trim().slice(0, MAX_QUOTED)}`);
    }
    if (error instanceof TypeError || error instanceof ReferenceError) {
      const named = [...code.matchAll(/\btools(?:\.|\[["'])(\w+)/g)].map((match) => match[1]);
      const absent = named.find((name) => !toolNames.includes(name));
      if (absent) parts.push(`There is no tool ${absent} here.`);
      if (absent || /^(require|fetch|process|\w+_\w+) is not defined/.test(error.message)) {
        const calls = toolNames.map((name) => `tools.${name}`);
        parts.push(`A script can call: ${calls.join(", ") || "no tools"}`);
      }
    }
    return parts.join("\n");
  }

  function lastWords() {
    if (outcome && "error" in outcome) throw outcome.error;
    if (unhandled.size > 0) throw unhandled.values().next().value;
    if (!outcome) throw new Error("the script awaits a promise that nothing resolves");
    return outcome.value === undefined ? [] : [show(outcome.value)];
  }

  globalThis.console = { log, info: log, warn: log, error: log, debug: log, table: log, dir: log };
  globalThis.tools = Object.create(null);
  for (const name of toolNames) {
    globalThis.tools[name] = (parameters) => useTool(name, parameters);
  }
  Object.defineProperty(globalThis, "__trackRejection", {
    value: (promise, reason, isHandled) =>
      isHandled ? unhandled.delete(promise) : unhandled.set(promise, reason),
  });

  (async () => compile(code)())().then(
    (value) => (outcome = { value }),
    (error) => (outcome = { error }),
  );

  return function finish() {
    let failed = false;
    let last;
    try {
      last = lastWords();
    } catch (error) {
      failed = true;
      last = [explain(error)];
    }
    const parts = logged.concat(last, firstCutResult ?? []);
    const text = parts.length > 0 ? parts.join("\n") : "[no result: use return or console.log]";
    return { failed, text: text.toWellFormed() };
  };
});
