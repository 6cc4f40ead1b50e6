// An agent's conversation, as its model read and wrote it, with Paddock's notes of what happened.

import { byId, disclosure, el } from "./dom.js";
import { callArguments, oneLine } from "./format.js";
import { pagedList } from "./list.js";
import { remote } from "./remote.js";

/** @import { Agent } from "./agent.js" */
/** @import { OpenRun } from "./open-run.js" */

/** Longer messages start closed. */
const SHORT_CHARACTERS = 1200;
const SPEAKERS = {
  system: "System",
  user: "Task",
  assistant: "Model",
  tool: "Result",
  host: "Paddock",
};
const panel = byId("transcript");

/** @param {TranscriptEntry} entry */
function message({ role, text, calls, tool, is_error }) {
  // Only in a record of single calls does the user make them.
  const name = role === "user" && calls.length ? "Call" : SPEAKERS[role];
  const speaker = tool ? `${is_error ? "Error" : "Result"} of ${tool}` : name;
  const preview = oneLine(text) || calls.map((call) => call.name).join(", ");
  const body = () => {
    const made = calls.map((call) =>
      el("pre", "", el("b", "", `${call.name} `), callArguments(call.arguments)),
    );
    return el("div", "", text && (tool ? el("pre", "", text) : el("p", "prose", text)), ...made);
  };
  const title = [el("b", "", speaker), el("span", "clip muted", preview)];
  const node = disclosure(`message ${is_error ? "error" : role}`, title, body);
  const size = calls.reduce((sum, call) => sum + call.arguments.length, text.length);
  node.open = role !== "system" && size <= SHORT_CHARACTERS;
  return { node };
}

const show = pagedList(
  panel,
  message,
  ({ role, text }, index) => `${index} ${role} ${text.length}`,
);
const load = remote(panel, (path, /** @type {TranscriptEntry[] | null} */ entries) =>
  show(path, entries ?? []),
);

/**
 * @param {OpenRun} openRun
 * @param {Agent} agent
 */
export function drawTranscript(openRun, agent) {
  load(`${openRun.path}/agents/${encodeURIComponent(agent.path)}/transcript`, agent.version);
}
