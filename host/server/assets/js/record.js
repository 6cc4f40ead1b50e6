// What a run's events add up to.

import { Agent, Step } from "./agent.js";
import { duration, exact, short } from "./format.js";

/** @typedef {{ agent: Agent, denial: Denial, count: number }} Denied */
/** @typedef {{ agent: Agent, id: number, tool: string, input: string }} Question */

export class RunRecord {
  /** @type {Map<string, Agent>} */
  agents = new Map();
  /** @type {Agent | undefined} */
  root;
  /** @type {Map<string, Denied>} */
  denials = new Map();
  /** @type {Map<number, Question>} */
  questions = new Map();
  /** @type {Set<string>} */
  files = new Set();
  seq = 0;
  /** The `seq` of the last call that changed a file. */
  lastWrite = 0;
  resumes = 0;
  requests = 0;
  calls = 0;
  /** The time of the last event, on a clock that stands still while the run does. */
  elapsed = 0;
  /** The same moment, in milliseconds since the Unix epoch. */
  lastSeen = 0;

  /** @param {RunEvent[]} events */
  add(events) {
    // A resume first closes the calls that a kill left open, so its time is known only by looking ahead.
    const starts = events.filter(
      (event) => event.type === "task.started" && event.agent_id === event.trace_id,
    );
    const resumed = new Set(starts.map((event) => event.ts));
    for (const event of events) {
      const wasGoing = this.root?.status === "running" && !resumed.has(event.ts);
      if (wasGoing) this.elapsed += Math.max(0, event.ts - this.lastSeen);
      this.lastSeen = event.ts;
      this.seq = event.seq;
      if (event.type === "task.created") this.#create(event);
      const agent = this.agents.get(event.trace_id);
      if (!agent) continue;
      agent.version = event.seq;
      this.#applyToTask(agent, event);
      this.#applyToRequest(agent, event);
      this.#applyToCall(agent, event);
    }
  }

  /** @param {RunEvent & { type: "task.created" }} event */
  #create(event) {
    const parent = this.agents.get(event.trace_id.split("/").slice(0, -1).join("/"));
    const agent = new Agent(event, parent);
    this.agents.set(agent.path, agent);
    this.root ??= agent;
  }

  /**
   * @param {Agent} agent
   * @param {RunEvent} event
   */
  #applyToTask(agent, { type, payload }) {
    const now = this.elapsed;
    switch (type) {
      case "task.started":
        agent.dropOpenSteps(now);
        if (agent.status !== "pending") {
          agent.note("Resumed", now);
          this.resumes += 1;
        }
        agent.status = "running";
        agent.result = null;
        break;
      case "task.completed":
      case "task.failed":
      case "task.cancelled":
        agent.dropOpenSteps(now);
        agent.status = payload.status;
        agent.result = payload;
        break;
      case "context.compacted":
        agent.note(
          `Context compacted from ${short(payload.before)} to ${short(payload.after)} tokens`,
          now,
        );
        break;
      case "budget.exhausted":
        agent.note(`Reached ${payload.limit}: summary only from here`, now);
        break;
    }
  }

  /**
   * @param {Agent} agent
   * @param {RunEvent} event
   */
  #applyToRequest(agent, { type, payload }) {
    if (!("request_id" in payload)) return;
    const key = `request ${payload.request_id}`;
    switch (type) {
      case "model.requested":
        this.requests += 1;
        agent.begin(key, new Step("model", payload.model, this.elapsed));
        break;
      case "model.retrying":
        agent.openSteps
          .get(key)
          ?.notes.push(`Tried again after ${duration(payload.delay_ms)}: ${payload.reason}`);
        break;
      case "model.failed":
        agent
          .finish(key, this.elapsed, { outcome: "failed", hasFailed: true })
          ?.notes.push(payload.error);
        break;
      case "loop.step": {
        const { input, output } = payload.usage;
        agent.finish(key, this.elapsed, { outcome: `${short(input)} in, ${short(output)} out` });
        agent.own = payload.agent_usage;
        agent.charge(payload.usage);
        break;
      }
    }
  }

  /**
   * @param {Agent} agent
   * @param {RunEvent} event
   */
  #applyToCall(agent, { type, payload, seq }) {
    if (!("call_id" in payload)) return;
    const [key, now] = [`call ${payload.call_id}`, this.elapsed];
    if (type === "tool.call_started") {
      this.calls += 1;
      const kind = payload.tool === "call_sub_agent" ? "delegation" : "tool";
      agent.begin(key, new Step(kind, payload.tool, now)).input = payload.arguments;
    }
    const step = agent.openSteps.get(key);
    if (!step) return;
    switch (type) {
      case "sub_agent.launched":
        step.notes.push(`Started ${payload.child}`);
        if (payload.withheld.length) step.notes.push(`Withheld: ${payload.withheld.join(", ")}`);
        break;
      case "tool.call_finished":
      case "tool.error":
        if (type === "tool.error") {
          agent.finish(key, now, { outcome: step.outcome || "failed", hasFailed: true });
          step.notes.push(payload.error);
        } else agent.finish(key, now, { outcome: step.outcome || `${exact(payload.bytes)} B` });
        for (const url of payload.urls) step.notes.push(`Reached ${url}`);
        for (const file of payload.files) {
          step.notes.push(`Changed ${file}`);
          this.files.add(file);
          this.lastWrite = seq;
        }
        break;
      case "capability.denied":
        Object.assign(step, { outcome: "denied", hasFailed: true }).notes.push(payload.message);
        this.#deny(agent, payload.message, payload.denial);
        break;
      case "approval.requested": {
        const { call_id: id, tool, arguments: input } = payload;
        this.questions.set(id, { agent, id, tool, input });
        step.approval = { start: now, end: null };
        agent.waiting += 1;
        break;
      }
      case "approval.answered":
        this.questions.delete(payload.call_id);
        if (step.approval) step.approval.end = now;
        if (payload.approved) step.notes.push("Approved by the user");
        else step.outcome = "not approved";
        agent.waiting -= 1;
        break;
    }
  }

  /**
   * @param {Agent} agent
   * @param {string} message
   * @param {Denial} denial
   */
  #deny(agent, message, denial) {
    const key = `${agent.path} ${message}`;
    const denied = this.denials.get(key) ?? { agent, denial, count: 0 };
    this.denials.set(key, denied);
    denied.count += 1;
    agent.denials += 1;
  }
}
