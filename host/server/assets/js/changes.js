// The run's net changes to files.

import { byId, disclosure, el } from "./dom.js";
import { visible } from "./format.js";
import { pagedList } from "./list.js";
import { remote } from "./remote.js";
import { code } from "./widgets.js";

/** @import { OpenRun } from "./open-run.js" */

/** With more files than this, each starts closed. */
const FEW_FILES = 8;
const LINE_CLASSES = new Map(Object.entries({ "+": "added", "-": "removed", "@": "hunk" }));
const panel = byId("changes");
let startsOpen = true;

/** @param {string[]} lines */
function patch(lines) {
  const node = el("div", "patch");
  /** @param {string} line */
  const row = (line) => ({
    node: el("div", LINE_CLASSES.get(line[0] ?? ""), visible(line.replace(/\r$/, ""))),
  });
  pagedList(node, row, (_, index) => index)(lines, lines);
  return node;
}

/** @param {FileChange} change */
function file({ kind, path, from, is_folder, is_binary, patch: text }) {
  const lines = text.slice(text.search(/^@@/m)).split("\n").slice(0, -1);
  /** @param {string} sign */
  const tally = (sign) => {
    const count = lines.filter((line) => line.startsWith(sign)).length;
    return count > 0 && el("span", LINE_CLASSES.get(sign), `${sign}${count}`);
  };
  const name = code(`${from ? `${from} → ` : ""}${path}${is_folder ? "/" : ""}`);
  const title = [
    name,
    el("span", "muted", is_binary ? `${kind}, not shown as text` : kind),
    tally("+"),
    tally("-"),
  ];
  if (!lines.length) return { node: el("div", "change", el("p", "", ...title)) };
  const node = disclosure("change", title, () => patch(lines));
  node.open = startsOpen;
  return { node };
}

const show = pagedList(panel, file, ({ kind, path, patch: text }) => `${kind} ${path}\n${text}`);
const load = remote(panel, (path, /** @type {FileChange[] | null} */ changes) => {
  startsOpen = (changes?.length ?? 0) <= FEW_FILES;
  show(path, changes ?? []);
});

/** @param {OpenRun} openRun */
export function drawChanges({ path, record }) {
  load(`${path}/diff`, record.lastWrite);
}
