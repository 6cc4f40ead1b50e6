// What a run asks of the user: approvals and missing rights. One is shown at a time, so that no
// card moves while it is being read.

import { request } from "./api.js";
import { focusComposer } from "./composer.js";
import { fileDiff } from "./diff.js";
import { button, byId, disclosure, el, setText } from "./dom.js";
import { callArguments, oneLine, visible } from "./format.js";
import { guardedButton } from "./guarded-button.js";
import { keyedList } from "./list.js";
import { code } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { OpenRun } from "./open-run.js" */
/** @import { Question } from "./record.js" */

const GRANT_ANSWERS = { no: "No", once: "Once", run: "For this run", always: "Always" };
/** An argument that is longer gets a box of its own, below the others. */
const SHORT_CHARACTERS = 300;

/** @type {OpenRun} */
let openRun;

/**
 * @param {OpenRun} run
 * @param {string} path
 * @param {object} body
 */
function answer(run, path, body) {
  focusComposer();
  run.post(path, body);
}

/** @param {CallPreview} preview */
function previewed({ diffs, command, arguments: others }) {
  const isLong = (/** @type {string} */ text) =>
    text.length > SHORT_CHARACTERS || text.includes("\n");
  const fields = others
    .toSorted(([, a], [, b]) => Number(isLong(a)) - Number(isLong(b)))
    .flatMap(([name, text]) => [
      el("dt", "", visible(name)),
      el("dd", "", el(isLong(text) ? "pre" : "code", "", visible(text))),
    ]);
  return [
    ...(fields.length ? [el("dl", "facts", ...fields)] : []),
    ...(command === null ? [] : [el("pre", "", visible(command))]),
    ...diffs.map((change) => fileDiff(change, true)),
  ];
}

/**
 * @param {OpenRun} run
 * @param {Question & { kind: "approval" }} question
 */
function approval(run, { id, tool, input }) {
  const path = `approvals/${id}`;
  const [subject, body, actions] = [el("p", "subject"), el("div", "body"), el("form", "actions")];
  const reason = Object.assign(el("input"), {
    placeholder: "Reason, if you refuse",
    ariaLabel: "Reason for refusing",
  });
  const refuse = () => answer(run, path, { approved: false, reason: reason.value });
  actions.addEventListener("submit", (event) => {
    event.preventDefault();
    if (reason.value.trim()) refuse();
  });
  const exact = () => el("pre", "", callArguments(input));
  /** @param {CallPreview | null} preview */
  const fill = (preview) => {
    setText(subject, visible(preview?.title ?? ""));
    if (!preview) body.append(exact());
    else body.append(...previewed(preview), disclosure("exact", ["Exact arguments"], exact));
    // Only now, so that their wait is time in which the call could be read.
    actions.append(
      reason,
      guardedButton("Refuse", "", refuse),
      guardedButton("Approve", "primary", () => answer(run, path, { approved: true })),
    );
  };
  request(`${run.path}/${path}`).then(fill, () => fill(null));
  return { asks: [" asks to call ", code(tool)], parts: [subject, body], actions };
}

/**
 * @param {OpenRun} run
 * @param {Question & { kind: "grant" }} question
 */
function grant(run, { request: { id, plugin, tool, description, reason } }) {
  const buttons = Object.entries(GRANT_ANSWERS).map(([word, label]) =>
    guardedButton(label, "", () => answer(run, `grants/${id}`, { answer: word })),
  );
  const why = el("p", "muted", visible(`${tool}: ${reason}. “Always” is saved in paddock.toml.`));
  const body = el("div", "body", el("pre", "", visible(description)), why);
  return {
    asks: [" needs your permission for plugin ", code(plugin), " to"],
    parts: [body],
    actions: el("div", "actions", ...buttons),
  };
}

/** @param {Question} question */
function card(question) {
  const [run, { agent }] = [openRun, question];
  /** @type {{ asks: Child[], parts: Child[], actions: HTMLElement }} */
  const { asks, parts, actions } =
    question.kind === "approval" ? approval(run, question) : grant(run, question);
  const who = button(agent.path, "link", () => run.reveal(agent));
  const goal = agent.parent && el("small", "clip", `${agent.name}: ${oneLine(agent.goal)}`);
  const count = el("span", "count");
  const elsewhere = el("p", "muted", "Answer in the process that started this run.");
  const head = el("header", "", el("h2", "", who, ...asks, goal), count);
  const node = el("div", "question", head, ...parts, actions, elsewhere);
  const update = () => {
    const waiting = run.record.questions.size;
    setText(count, waiting > 1 ? `1 of ${waiting}` : "");
    actions.hidden = !run.info?.is_hosted;
    elsewhere.hidden = !actions.hidden;
  };
  return { node, update };
}

const show = keyedList(byId("questions"), card);

/** @param {OpenRun} current */
export function drawQuestions(current) {
  openRun = current;
  const [oldest] = openRun.record.questions.values();
  show(openRun.isLive && oldest ? [oldest] : []);
}
