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
import { tabs } from "./tabs.js";
import { drawTranscript } from "./transcript.js";

/** @import { Session } from "./session.js" */

const runTabs = tabs(byId("run-tabs"));
const agentTabs = tabs(byId("agent-tabs"));
const followUp = typed("follow-up", HTMLFormElement);

/** @type {Session | null} */
let shown = null;

/** @param {Session | null} session */
export function drawRun(session) {
  if (session !== shown) followUp.reset();
  shown = session;
  const page = byId("run");
  page.hidden = !session;
  if (!session) return;
  page.classList.toggle("unloaded", !session.info);
  drawHead(session);
  drawApprovals(session);
  drawFigures(session);
  drawTree(session);

  const { denials, files } = session.record;
  setText(byId("denial-count"), denials.size ? exact(denials.size) : "");
  setText(byId("change-count"), files.size ? exact(files.size) : "");
  if (runTabs.current === "answer") drawAnswer(session);
  if (runTabs.current === "denials") drawDenials(session);
  if (runTabs.current === "changes") drawChanges(session);

  const agent = session.selected;
  byId("panes").classList.toggle("unloaded", !agent);
  if (!agent) return;
  setText(byId("agent-path"), agent.path);
  if (session.revealed) agentTabs.show("activity");
  if (agentTabs.current === "activity") drawActivity(session, agent);
  if (agentTabs.current === "grant") drawGrant(session, agent);
  if (agentTabs.current === "transcript") drawTranscript(session, agent);
}

/** @param {Session} session */
function drawHead({ info, record, isLive, compiling, problem, notes }) {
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
  byId("resume").hidden = isLive || info.status === "succeeded";
  followUp.hidden = isLive;
}

onClick(byId("cancel"), () => shown?.post("cancel"));
onClick(byId("resume"), () => shown?.resume());
onSubmit(followUp, async () => {
  if (!(await shown?.resume(typed("message", HTMLTextAreaElement).value))) return;
  followUp.reset();
  runTabs.show("answer");
});
