// Calls that wait for approval: the agent, the tool and the exact arguments.

import { button, byId, el } from "./dom.js";
import { callArguments, oneLine } from "./format.js";
import { pagedList } from "./list.js";
import { code } from "./widgets.js";

/** @import { PendingApproval } from "./record.js" */
/** @import { OpenRun } from "./open-run.js" */

/** A card may appear under the pointer, and must not take a click that was meant for something else. */
export const ARMING_MS = 600;

/** @type {OpenRun} */
let openRun;

const show = pagedList(
  byId("approvals"),
  (/** @type {PendingApproval} */ { agent, id, tool, input }) => {
    /** @param {boolean} approved */
    const answer = (approved) => {
      // Never the next card's button, which a held key would then press.
      if (node.contains(document.activeElement)) byId("approvals").focus();
      openRun.post(`approvals/${id}`, { approved });
    };
    const approve = button("Approve", "primary", () => answer(true));
    approve.disabled = true;
    setTimeout(() => approve.removeAttribute("disabled"), ARMING_MS);
    const buttons = el(
      "div",
      "actions",
      button("Refuse", "", () => answer(false)),
      approve,
    );
    const elsewhere = el("span", "muted", "Answer in the process that started this run.");
    const title = el(
      "h2",
      "",
      code(agent.path),
      " asks to call ",
      code(tool),
      el("small", "clip", `${agent.name}: ${oneLine(agent.goal)}`),
    );
    const node = el(
      "div",
      "approval",
      el("header", "", title, buttons, elsewhere),
      el("pre", "", callArguments(input)),
    );
    const update = () => {
      buttons.hidden = !openRun.info?.is_hosted;
      elsewhere.hidden = !buttons.hidden;
    };
    return { node, update };
  },
);

/** @param {OpenRun} current */
export function drawApprovals(current) {
  openRun = current;
  show(openRun, openRun.isLive ? [...openRun.record.questions.values()] : []);
}
