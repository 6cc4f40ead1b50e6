// Signs in, and shows the view that the address names.

import { request, setToken } from "./api.js";
import { byId } from "./dom.js";
import { onDraw, redraw } from "./frame.js";
import { drawNewRun, offerAgents } from "./new-run.js";
import { OpenRun } from "./open-run.js";
import { drawRunList, refreshRuns } from "./run-list.js";
import { drawRun } from "./run-view.js";
import { withSignIn } from "./sign-in.js";
import "./theme.js";

const POLL_MS = 2000;
const TICK_MS = 100;

/** @type {OpenRun | null} */
let openRun = null;
/** @type {ServerInfo | null} */
let server = null;

/** The token travels in the fragment, which browsers never send. It leaves the address at once. */
function takeToken() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const token = fragment.get("token");
  if (token === null) return;
  setToken(token);
  fragment.delete("token");
  history.replaceState(null, "", `#${fragment}`);
}

function route() {
  takeToken();
  const id = new URLSearchParams(location.hash.slice(1)).get("run");
  openRun?.close();
  openRun = id ? new OpenRun(id) : null;
  openRun?.connect();
  redraw();
  poll();
}

function poll() {
  return withSignIn(route, async () => {
    if (!server) {
      server = /** @type {ServerInfo} */ (await request("server"));
      byId("workspace").textContent = server.workspace.split("/").at(-1) ?? "";
      byId("workspace").title = server.workspace;
      offerAgents(server);
    }
    const runs = await refreshRuns();
    if (!location.hash) location.replace(runs[0] ? `#run=${runs[0].run_id}` : "#new");
    const listed = runs.find((run) => run.run_id === openRun?.id);
    if (listed) openRun?.compareWith(listed);
    const waiting = runs.reduce(
      (sum, run) => sum + run.approvals.length + run.grant_requests.length,
      0,
    );
    document.title = waiting ? `(${waiting}) Paddock` : "Paddock";
    redraw();
  });
}

onDraw(() => {
  drawRunList(openRun);
  drawNewRun(!openRun && location.hash !== "");
  drawRun(openRun);
});

addEventListener("hashchange", route);
addEventListener("resize", redraw);
addEventListener("keydown", (event) => {
  const isTyping =
    event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "n") byId("new-run-link").click();
  else if (event.key === "/") byId("filter").focus();
  else return;
  event.preventDefault();
});
setInterval(() => byId("sign-in").hidden && poll(), POLL_MS);
setInterval(() => openRun?.isLive && redraw(), TICK_MS);
route();
