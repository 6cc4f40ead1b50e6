// Runs the market-research example, and saves the picture that the README shows.

import { cpSync } from "node:fs";
import { join } from "node:path";
import { launchBrowser, REPOSITORY, serve, workspace } from "./support.js";

const folder = workspace({}, "market-research");
const filter = (path) => !path.endsWith("/out");
cpSync(join(REPOSITORY, "examples/market-research"), folder, { recursive: true, filter });
const server = await serve(folder);
const browser = await launchBrowser();
try {
  // The first run waits for its plugin to compile, which would fill the timeline.
  let id;
  for (const goal of [
    "Research the market for desk lamps",
    "Research the market for reading lamps",
  ]) {
    id = (await server.api("runs", { goal })).run_id;
    await server.api(`runs/${id}/result?wait=true`);
  }
  const page = await browser.newPage({ viewport: { width: 1280, height: 668 } });
  await page.goto(`${server.link}&run=${id}`);
  await page.getByRole("treeitem").filter({ hasText: "denied" }).locator("b").click();
  await page.getByRole("tab", { name: "Denials" }).click();
  await page.getByRole("tab", { name: "Grant" }).click();
  await page.locator(".reach").first().waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(REPOSITORY, "docs/images/console.png") });
} finally {
  await browser.close();
  await server.stop();
}
