// Starts the real binary in a fresh workspace, and Chromium to look at it.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
const BINARY = process.env.PADDOCK_BIN ?? join(REPOSITORY, "target/debug/paddock");
const scratch = mkdtempSync(join(tmpdir(), "paddock-browser-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const env = { ...process.env, PADDOCK_HOME: join(scratch, "home"), PADDOCK_TOKEN: "" };

export function launchBrowser() {
  const onPath = () => execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
}

/** A new folder called `name` that holds `files`, which maps paths to their text. */
export function workspace(files, name = "project") {
  const folder = join(mkdtempSync(join(scratch, "test-")), name);
  mkdirSync(folder);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

/** Runs a command of `paddock` in `folder` to its end, and returns what it printed. */
export function paddock(folder, ...words) {
  const options = { cwd: folder, env, encoding: "utf8", stdio: "pipe" };
  return execFileSync(BINARY, [...words, "--config", "paddock.toml"], options);
}

/** Runs `paddock serve` in `folder`, on a free loopback port. */
export async function serve(folder) {
  const child = spawn(BINARY, ["serve", "--config", "paddock.toml", "--listen", "0"], {
    cwd: folder,
    env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  const closed = once(child, "close");
  const { value: link } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  if (!link) throw new Error(`paddock serve exited with ${await closed}: ${log}`);
  const { origin, port, hash } = new URL(link);
  const token = new URLSearchParams(hash.slice(1)).get("token");
  const api = async (path, body) => {
    const response = await fetch(`${origin}/api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  const stop = (signal = "SIGINT") => {
    child.kill(signal);
    return closed;
  };
  return { link, origin, port, token, api, stop };
}

/** A script in which the root starts `leads` sub-agents, and each of them `workers` more. */
export function crowd(leads, workers, delay) {
  const delegate = (count, role, tools) =>
    Array.from(
      { length: count },
      (_, index) =>
        `{ name = "call_sub_agent", arguments = { goal = "${role} ${index}", tool_names = ${JSON.stringify(tools)}, expected_output = "a line" } }`,
    ).join(",\n");
  const read = (path) =>
    `{ delay = "${delay}", calls = [{ name = "read_file", arguments = { path = "${path}" } }] }`;
  return {
    "a.txt": "first",
    "b.txt": "second",
    "paddock.toml": `
      [model]
      name = "scripted/script.toml"
      [limits]
      max_agents = 5000
      max_total_tokens = 500_000_000
      max_parallel_requests = 64
      [plugins.files]
      read_only = ["."]
      safe_for_sub_agent = true`,
    "script.toml": `
      [[agents]]
      replies = [{ calls = [${delegate(leads, "Lead team", ["read_file", "call_sub_agent"])}] }, { text = "All done." }]
      [[agents]]
      goal = "Lead team"
      replies = [{ calls = [${delegate(workers, "Check item", ["read_file"])}] }, { text = "Team done." }]
      [[agents]]
      goal = "Check item"
      replies = [${read("a.txt")}, ${read("b.txt")}, { delay = "${delay}", text = "Checked." }]`,
  };
}
