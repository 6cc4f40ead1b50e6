// The run's totals, against its limits.

import { byId, el, setText } from "./dom.js";
import { duration, exact, money, short } from "./format.js";
import { meter } from "./widgets.js";

/** @import { OpenRun } from "./open-run.js" */

/** @param {string} label */
function figure(label) {
  const [value, note, bar] = [el("b"), el("small"), meter()];
  byId("figures").append(el("div", "", el("dt", "", label), el("dd", "", value, note, bar.node)));
  /** @type {(text: string, aside?: string, spent?: number, budget?: number | null) => void} */
  return (text, aside = "", spent = 0, budget = null) => {
    setText(value, text);
    setText(note, aside);
    bar.set(spent, budget);
  };
}

const agents = figure("Agents");
const tokens = figure("Tokens");
const cost = figure("Cost");
const requests = figure("Model requests");
const calls = figure("Tool calls");
const time = figure("Time");

/** @param {OpenRun} openRun */
export function drawFigures({ info, record, now, isCalls }) {
  // A record of single calls spends nothing.
  byId("figures").hidden = isCalls;
  if (!info?.limits) return;
  const { max_agents, max_total_tokens, max_cost_usd } = info.limits;
  const { total = 0, cost_usd } = record.root?.subtree ?? {};
  const budget = Math.min(max_total_tokens, record.root?.budget ?? max_total_tokens);
  const noLimit = cost_usd === undefined ? "no price set" : "no limit";
  agents(exact(record.agents.size), `of ${exact(max_agents)}`, record.agents.size, max_agents);
  tokens(short(total), `of ${short(budget)}`, total, budget);
  cost(
    money(cost_usd),
    max_cost_usd ? `of ${money(max_cost_usd).replace(/(\.\d\d)00$/, "$1")}` : noLimit,
    cost_usd,
    max_cost_usd,
  );
  requests(exact(record.requests));
  calls(exact(record.calls));
  time(duration(now));
}
