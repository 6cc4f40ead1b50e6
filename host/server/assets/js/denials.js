// What the sandbox refused, and what would allow it.

import { button, byId, el, setText } from "./dom.js";
import { visible } from "./format.js";
import { pagedList } from "./list.js";
import { code } from "./widgets.js";

/** @import { Denied } from "./record.js" */
/** @import { Session } from "./session.js" */

/** @type {Session} */
let session;

const show = pagedList(byId("denials"), (/** @type {Denied} */ denied) => {
  const { tool, access, target, reason, remedy } = denied.denial;
  const verb = access === "network" ? "reach" : access;
  const times = el("span", "count");
  const node = el(
    "div",
    "denial",
    el("p", "what", code(tool), ` may not ${verb} `, code(target), times),
    el(
      "p",
      "muted",
      button(denied.agent.path, "link", () => session.select(denied.agent)),
      ` · ${reason}`,
    ),
    el(
      "p",
      "remedy",
      ...(remedy ? [el("b", "", "To allow it: "), visible(remedy)] : ["No grant can allow this."]),
    ),
  );
  return { node, update: () => setText(times, denied.count > 1 ? `${denied.count} times` : "") };
});

/** @param {Session} current */
export function drawDenials(current) {
  session = current;
  show(session, [...session.record.denials.values()]);
}
