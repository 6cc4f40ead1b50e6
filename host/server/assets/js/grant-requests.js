// Calls that failed for want of a right which the user can grant.

import { ARMING_MS } from "./approvals.js";
import { button, byId, el } from "./dom.js";
import { visible } from "./format.js";
import { pagedList } from "./list.js";
import { code } from "./widgets.js";

/** @import { OpenRun } from "./open-run.js" */

const ANSWERS = { once: "Once", run: "For this run", always: "Always" };

/** @type {OpenRun} */
let run;

const show = pagedList(byId("grant-requests"), (/** @type {GrantRequest} */ request) => {
  /** @param {string} answer */
  const send = (answer) => {
    // Never the next card's button, which a held key would then press.
    if (node.contains(document.activeElement)) byId("grant-requests").focus();
    run.post(`grants/${request.id}`, { answer });
  };
  const allowing = Object.entries(ANSWERS).map(([answer, label]) => {
    const allow = button(label, "", () => send(answer));
    allow.disabled = true;
    setTimeout(() => allow.removeAttribute("disabled"), ARMING_MS);
    return allow;
  });
  const refuse = button("No", "", () => send("no"));
  const buttons = el("div", "actions", refuse, ...allowing);
  const title = el(
    "h2",
    "",
    code(request.trace_id),
    ` asks that plugin ${request.plugin} may`,
    el("small", "clip", visible(`${request.tool}: ${request.reason}. Always edits paddock.toml.`)),
  );
  const node = el(
    "div",
    "approval",
    el("header", "", title, buttons),
    el("pre", "", visible(request.description)),
  );
  const update = () => {
    buttons.hidden = !run.info?.is_hosted;
  };
  return { node, update };
});

/** @param {OpenRun} current */
export function drawGrantRequests(current) {
  run = current;
  show(run, run.isLive ? [...run.record.grantRequests.values()] : []);
}
