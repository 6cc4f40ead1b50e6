// The root's answer, as it is written and once it is whole.

import { byId, setText } from "./dom.js";

/** @import { OpenRun } from "./open-run.js" */

const [panel, node, problem] = [byId("answer"), byId("answer-text"), byId("answer-problem")];
const text = node.appendChild(new Text());

/** @param {AgentResult | null | undefined} result */
export function whyStopped(result) {
  if (!result || result.status === "succeeded") return "";
  if (result.status === "cancelled") return "Cancelled before it finished.";
  return `Stopped by ${result.stop_reason}${result.error ? `: ${result.error}` : "."}`;
}

/** @param {OpenRun} openRun */
export function drawAnswer({ record, draft, isLive, isCalls }) {
  const result = record.root?.result;
  const answer = result?.summary ?? draft;
  const hasCrashed = !isLive && !result && !isCalls;
  const stopped = hasCrashed ? "Its process ended before the run did." : whyStopped(result);
  setText(problem, stopped);
  byId("answer-wait").hidden = !isLive || isCalls || answer !== "";
  byId("answer-none").hidden = !isCalls;
  node.classList.toggle("writing", isLive && !result && answer !== "");
  if (answer === text.data) return;
  const isAtEnd = panel.scrollTop + panel.clientHeight >= panel.scrollHeight - 4;
  // Appending keeps what the reader has selected.
  if (answer.startsWith(text.data)) text.appendData(answer.slice(text.length));
  else text.data = answer;
  if (isAtEnd && !result) panel.scrollTop = panel.scrollHeight;
}
