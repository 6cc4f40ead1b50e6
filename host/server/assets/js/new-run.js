// The form that starts a run.

import { explain, request } from "./api.js";
import { byId, onSubmit, typed } from "./dom.js";

const form = typed("new-run", HTMLFormElement);

/** @param {ServerInfo} server */
export function offerAgents({ agents, is_scripted }) {
  const named = agents.map(
    ({ name, description }) => new Option(description ? `${name}: ${description}` : name, name),
  );
  byId("agent").replaceChildren(new Option("root", ""), ...named);
  byId("scripted").hidden = !is_scripted;
}

/** @param {boolean} isShown */
export function drawNewRun(isShown) {
  const appears = isShown && form.hidden;
  form.hidden = !isShown;
  if (appears) byId("goal").focus();
}

function read() {
  const fields = new FormData(form);
  const text = (/** @type {string} */ name) => String(fields.get(name) ?? "").trim();
  /** @param {string} name */
  const right = (name) =>
    fields.has(`narrow_${name}`)
      ? text(name)
          .split(/\s*\n\s*/)
          .filter(Boolean)
      : null;
  return {
    goal: text("goal"),
    agent: text("agent") || null,
    ask: true,
    read_only: right("read_only"),
    fs_write: right("fs_write"),
    network: right("network"),
    output_schema: readSchema(text("output_schema") || "null"),
  };
}

/** @param {string} json */
function readSchema(json) {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw new Error(`The schema is not valid JSON: ${explain(error)}`);
  }
}

onSubmit(form, async () => {
  const problem = byId("new-run-problem");
  try {
    const { run_id } = await request("runs", read());
    problem.textContent = "";
    typed("goal", HTMLTextAreaElement).value = "";
    location.hash = `run=${run_id}`;
  } catch (error) {
    problem.textContent = explain(error);
  }
});
