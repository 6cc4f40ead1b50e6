// The run on screen: its socket, its record, and what the user has picked in it.

import { explain, openSocket, Refusal, request } from "./api.js";
import { redraw } from "./frame.js";
import { RunRecord } from "./record.js";

/** @import { Agent, Step } from "./agent.js" */

const RETRY_MS = 1000;

export class Session {
  record = new RunRecord();
  /** @type {(RunInfo & { limits?: Limits }) | null} */
  info = null;
  /** What the root's model is writing. */
  draft = "";
  compiling = "";
  problem = "";
  /** @type {Set<string>} What the user should know besides. */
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

  /** The present, on the run's own clock. */
  get now() {
    const { elapsed, lastSeen, root } = this.record;
    const isTicking = this.isLive && root?.status === "running";
    return elapsed + (isTicking ? Math.max(0, Date.now() - lastSeen) : 0);
  }

  /** @param {Agent} agent */
  statusOf({ status, waiting }) {
    if (status !== "running" && status !== "pending") return status;
    if (this.info?.status === "interrupted") return "interrupted";
    return waiting ? "waiting" : status;
  }

  /** @param {Agent} agent */
  select(agent) {
    this.picked = agent;
    redraw();
  }

  /** Listens from the last event heard, and again whenever the connection is lost. */
  async connect() {
    this.close();
    const attempt = this.#attempt;
    const retry = () => setTimeout(() => attempt === this.#attempt && this.connect(), RETRY_MS);
    try {
      const info = await request(this.path);
      if (attempt !== this.#attempt) return;
      this.info = info;
      this.#socket = openSocket(`${this.path}/events?after=${this.record.seq}`);
      this.#socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
      this.#socket.onclose = retry;
    } catch (error) {
      if (error instanceof Refusal) this.problem = error.message;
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
    if (status !== this.info.status || token_usage?.total !== this.info.token_usage?.total)
      this.connect();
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
    const isResumed = await this.post("resume", { message });
    if (isResumed) await this.connect();
    return isResumed;
  }

  /** @param {Update} update */
  #hear(update) {
    if (update.kind === "compiling") this.compiling = update.plugin;
    if (update.kind === "note") this.notes.add(update.note);
    if (update.kind === "events") {
      this.record.add(update.events);
      if (update.events.some(({ type }) => type === "tool.call_finished" || type === "tool.error"))
        this.compiling = "";
    }
    if (update.kind === "text") this.draft = (update.restart ? "" : this.draft) + update.text;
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
    // A live run is drawn at each tick of its clock, and a busy one has news far more often.
    if (update.kind !== "events" || !this.isLive) redraw();
  }
}
