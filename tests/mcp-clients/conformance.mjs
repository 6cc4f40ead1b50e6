// Runs the conformance suite against `paddock mcp --http`: conformance.mjs ADDRESS REVISION.
// The suite cannot send a token, so a proxy adds it. Host and Origin pass through unchanged.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";

const [address, revision] = process.argv.slice(2);

const proxy = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${process.env.PADDOCK_TOKEN}` };
  const forwarded = request(`http://${address}/mcp`, { method: incoming.method, headers });
  forwarded.on("response", (response) => {
    outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
    response.on("error", () => outgoing.destroy()).pipe(outgoing);
  });
  forwarded.on("error", () => outgoing.destroy());
  outgoing.on("close", () => forwarded.destroy());
  incoming.pipe(forwarded);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

const options = {
  "--url": `http://127.0.0.1:${proxy.address().port}/mcp`,
  "--suite": "all",
  "--spec-version": revision,
  "--expected-failures": `${import.meta.dirname}/expected-failures-${revision}.yml`,
};
const suite = spawn("conformance", ["server", ...Object.entries(options).flat()], {
  stdio: "inherit",
});
const [code] = await once(suite, "exit");
process.exit(code ?? 1);
