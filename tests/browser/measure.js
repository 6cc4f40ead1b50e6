// Measures the console while 1,000 agents run and their tree is scrolled without a pause.

import { crowd, launchBrowser, serve, workspace } from "./support.js";

const server = await serve(workspace(crowd(27, 36, "200ms")));
const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busySeconds = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "TaskDuration").value;
  };
  // So that the plugin is compiled before anything is timed.
  const warmUp = await server.api("runs", { goal: "Check item 0" });
  await server.api(`runs/${warmUp.run_id}/result?wait=true`);
  const { run_id } = await server.api("runs", { goal: "Everything" });
  await page.goto(`${server.link}&run=${run_id}`);
  await page.getByRole("treeitem").first().waitFor();

  const before = await busySeconds();
  const gaps = await page.evaluate(async () => {
    const [tree, status] = ["tree", "run-status"].map((id) => document.getElementById(id));
    const times = [];
    while (status.textContent === "running") {
      times.push(await new Promise(requestAnimationFrame));
      tree.scrollTop = (times.length * 40) % tree.scrollHeight;
    }
    return times.slice(1).map((time, index) => time - times[index]);
  });
  const busy = (await busySeconds()) - before;
  gaps.sort((a, b) => a - b);
  const gap = (share) => gaps[Math.floor((gaps.length - 1) * share)].toFixed(1);
  console.log(
    `${(await server.api(`runs/${run_id}/agents`)).length} agents, ${gaps.length} frames`,
  );
  console.log(
    `time between frames: median ${gap(0.5)} ms, 95% ${gap(0.95)} ms, worst ${gap(1)} ms`,
  );
  console.log(`main thread's CPU per frame: ${((busy * 1000) / gaps.length).toFixed(1)} ms`);
} finally {
  await browser.close();
  await server.stop();
}
