// deno run floor.ts COLLECTION...
//
// The least that a drift check through kubectl can cost: start the proxy, and list the metadata of
// each collection. It reads no file and compares nothing. Prints how many objects it saw.
import { get } from "node:http";

const accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const socketPath = `${Deno.env.get("TMPDIR")}/floor-${Deno.pid}.sock`;

function count(path: string): Promise<number> {
  return new Promise((resolve, reject) => {
    get({ socketPath, path, headers: { accept } }, (reply) => {
      let text = "";
      reply.on("data", (chunk) => text += chunk);
      reply.on("end", () => resolve(JSON.parse(text).items.length));
    }).on("error", reject);
  });
}

const args = ["proxy", `--unix-socket=${socketPath}`];
const proxy = new Deno.Command("kubectl", { args, stdout: "piped" }).spawn();
try {
  await proxy.stdout.getReader().read();
  const counts = await Promise.all(Deno.args.map(count));
  console.log(counts.reduce((sum, each) => sum + each));
} finally {
  proxy.kill();
  await proxy.status;
}
Deno.exit();
