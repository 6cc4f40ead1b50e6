// The run on screen: its socket, its record, and what the user has picked in it.

import { explain, HttpError, openSocket, request } from "./api.js";
import { redraw } from "./frame.js";
import { RunRecord } from "./record.js";

/** @import { Agent, Step } from "./agent.js" */

const RETRY_MS = 1000;

export class OpenRun {
  record = new RunRecord();
  /** @type {(RunInfo & { limits?: Limits | null }) | null} */
  info = null;
  /** What the root's model is writing. */
  draft = "";
  compiling = "";
  problem = "";
  /** @type {Set<string>} Notes from the server for the user. */
  notes = new Set();
  /** @type {Agent | undefined} */
  picked;
  /** @type {Step | undefined} A step to open and scroll to. */
  revealed;
  /** @type {WebSocket | undefined} */
  #socket;
  #attempt = 0;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.path = `runs/${encodeURIComponent(id)}`;
  }

  get selected() {
    return this.picked ?? this.record.root;
  }

  get isLive() {
    return this.info?.status === "running";
  }

  /** Whether it is a record of single calls, as over MCP, with no model behind it. */
  get isCalls() {
    return this.info?.kind === "calls";
  }

  /** The present, on the run's own clock. */
  get now() {
    const { elapsed, lastSeen, root } = this.record;
    const isTicking = this.isLive && root?.status === "running";
    return elapsed + (isTicking ? Math.max(0, Date.now() - lastSeen) : 0);
  }

  /** @param {Agent} agent */
  statusOf({ status, waiting }) {
    if (status !== "running" && status !== "pending") return status;
    // No event ends a record of calls, since another call may always come.
    if (this.info && this.isCalls) return this.info.status;
    if (this.info?.status === "interrupted") return "interrupted";
    return waiting ? "waiting" : status;
  }

  /** @param {Agent} agent */
  select(agent) {
    this.picked = agent;
    redraw();
  }

  /** Listens from the last event received, and again whenever the connection is lost. */
  async connect() {
    this.close();
    const attempt = this.#attempt;
    const retry = () => setTimeout(() => attempt === this.#attempt && this.connect(), RETRY_MS);
    try {
      const info = await request(this.path);
      if (attempt !== this.#attempt) return;
      this.info = info;
      this.#socket = openSocket(`${this.path}/events?after=${this.record.seq}`);
      this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
      this.#socket.onclose = retry;
    } catch (error) {
      if (error instanceof HttpError) this.problem = error.message;
      else retry();
    }
    redraw();
  }

  close() {
    this.#attempt += 1;
    if (this.#socket) this.#socket.onmessage = null;
    this.#socket?.close();
    this.#socket = undefined;
  }

  /** @param {RunInfo} listed Shows whether the run has gone on elsewhere since it ended. */
  compareWith({ status, token_usage }) {
    if (!this.info || this.isLive || this.#socket) return;
    const hasChanged =
      status !== this.info.status || token_usage?.total !== this.info.token_usage?.total;
    // More calls change neither of those.
    if (hasChanged || this.isCalls) this.connect();
  }

  /**
   * Whether the server did it. If not, `problem` says why.
   * @param {string} action
   * @param {object} body
   */
  async post(action, body = {}) {
    this.problem = await request(`${this.path}/${action}`, body).then(() => "", explain);
    redraw();
    return !this.problem;
  }

  /** @param {string} [message] */
  async resume(message) {
    const isResumed = await this.post("resume", { message, ask: true });
    if (isResumed) await this.connect();
    return isResumed;
  }

  /** @param {SocketMessage} update */
  #receive(update) {
    if (update.kind === "compiling") this.compiling = update.plugin;
    if (update.kind === "note") this.notes.add(update.note);
    if (update.kind === "events") {
      this.record.add(update.events);
      if (update.events.some(({ type }) => type === "tool.call_finished" || type === "tool.error"))
        this.compiling = "";
    }
    if (update.kind === "text") this.draft = (update.restart ? "" : this.draft) + update.text;
    if (update.kind === "sub_agent_text") {
      for (const { trace_id, text, restart } of update.texts) {
        const agent = this.record.agents.get(trace_id);
        if (agent) agent.draft = (restart ? "" : agent.draft) + text;
      }
    }
    if (update.kind === "error") {
      this.problem = update.error;
      if (this.info && this.isLive)
        Object.assign(this.info, { status: "interrupted", is_hosted: false });
      this.close();
    }
    if (update.kind === "end") {
      this.info = { ...this.info, ...update.run };
      if (this.isLive) this.connect();
      else this.close();
    }
    // A live run is drawn at each tick of its clock, and a busy one sends messages far more often.
    const isFrequent = update.kind === "events" || update.kind === "sub_agent_text";
    if (!isFrequent || !this.isLive) redraw();
  }
}
