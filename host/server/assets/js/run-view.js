// The page of one run: its heading and buttons, and which of its panels are drawn.

import { drawActivity } from "./activity.js";
import { drawTree } from "./agent-tree.js";
import { drawAnswer } from "./answer.js";
import { drawApprovals } from "./approvals.js";
import { drawChanges } from "./changes.js";
import { drawDenials } from "./denials.js";
import { byId, onClick, onSubmit, setText, typed } from "./dom.js";
import { drawFigures } from "./figures.js";
import { exact, oneLine, when } from "./format.js";
import { drawGrant } from "./grant.js";
import { drawGrantRequests } from "./grant-requests.js";
import { tabs } from "./tabs.js";
import { drawTranscript } from "./transcript.js";

/** @import { OpenRun } from "./open-run.js" */

const runTabs = tabs(byId("run-tabs"));
const agentTabs = tabs(byId("agent-tabs"));
const followUp = typed("follow-up", HTMLFormElement);

/** @type {OpenRun | null} */
let shown = null;
/** @type {OpenRun | null} The last record of calls for which the Changes tab was opened. */
let openedAtChanges = null;

/** @param {OpenRun | null} openRun */
export function drawRun(openRun) {
  if (openRun !== shown) followUp.reset();
  shown = openRun;
  const page = byId("run");
  page.hidden = !openRun;
  if (!openRun) return;
  page.classList.toggle("unloaded", !openRun.info);
  drawHead(openRun);
  drawApprovals(openRun);
  drawGrantRequests(openRun);
  drawFigures(openRun);
  drawTree(openRun);

  const { denials, files } = openRun.record;
  setText(byId("denial-count"), denials.size ? exact(denials.size) : "");
  setText(byId("change-count"), files.size ? exact(files.size) : "");
  if (openRun.isCalls && openRun !== openedAtChanges) {
    openedAtChanges = openRun;
    runTabs.show("changes");
  }
  if (runTabs.current === "answer") drawAnswer(openRun);
  if (runTabs.current === "denials") drawDenials(openRun);
  if (runTabs.current === "changes") drawChanges(openRun);

  const agent = openRun.selected;
  byId("panes").classList.toggle("unloaded", !agent);
  if (!agent) return;
  setText(byId("agent-path"), agent.path);
  if (openRun.revealed) agentTabs.show("activity");
  if (agentTabs.current === "activity") drawActivity(openRun, agent);
  if (agentTabs.current === "grant") drawGrant(openRun, agent);
  if (agentTabs.current === "transcript") drawTranscript(openRun, agent);
}

/** @param {OpenRun} openRun */
function drawHead({ info, record, isLive, isCalls, compiling, problem, notes }) {
  setText(byId("run-problem"), [problem, ...notes].filter(Boolean).join(" · "));
  if (!info) return;
  const status = isLive && record.questions.size ? "waiting" : info.status;
  const pill = byId("run-status");
  pill.dataset.status = status;
  setText(pill, status === "waiting" ? "needs approval" : status);
  setText(byId("run-goal"), oneLine(record.root?.goal ?? info.goal));
  const facts = [
    when(info.started),
    info.run_id,
    isLive && !info.is_hosted && "driven by another process",
    isLive && compiling && `compiling the ${compiling} plugin`,
  ];
  setText(byId("run-note"), facts.filter(Boolean).join(" · "));
  byId("cancel").hidden = !info.is_hosted;
  byId("resume").hidden = isLive || isCalls || info.status === "succeeded";
  followUp.hidden = isLive || isCalls;
}

onClick(byId("cancel"), () => shown?.post("cancel"));
onClick(byId("resume"), () => shown?.resume());
onSubmit(followUp, async () => {
  if (!(await shown?.resume(typed("message", HTMLTextAreaElement).value))) return;
  followUp.reset();
  runTabs.show("answer");
});
