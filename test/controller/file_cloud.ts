// A module that needs no pod: its clusters are files in the controller's $FILE_CLOUD.
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModuleContext, Plugin, Status } from "../../src/plugin/mod.ts";

function file(name: string): string {
  return `${Deno.env.get("FILE_CLOUD")}/${name}`;
}

/** Logs the call, waits while `OPERATION.hold` exists, and fails if `NAME.OPERATION.fail` does. */
async function call(operation: string, { name, signal }: ModuleContext): Promise<void> {
  appendFileSync(file("calls"), `${operation} ${name}\n`);
  while (existsSync(file(`${operation}.hold`))) await sleep(50, undefined, { signal });
  if (existsSync(file(`${name}.${operation}.fail`))) throw new Error("the cloud is down");
}

export default {
  api: 1,
  name: "file-cloud",
  setup({ module }) {
    module({
      name: "files",
      async status(ctx) {
        await call("status", ctx);
        const path = file(`${ctx.name}.status`);
        return existsSync(path) ? readFileSync(path, "utf8") as Status : "NOT_FOUND";
      },
      async create(ctx) {
        await ctx.output("HYVE_CLUSTER_ID", `id-${ctx.name}`);
        await call("create", ctx);
        writeFileSync(file(`${ctx.name}.status`), "ACTIVE");
      },
      scale: (ctx) => call("scale", ctx),
      async delete(ctx) {
        await call("delete", ctx);
        if (ctx.params.slow) writeFileSync(file(`${ctx.name}.status`), "DELETING");
        else rmSync(file(`${ctx.name}.status`));
      },
      auth: (ctx) => ({
        kubeconfig: ctx.params.kubeconfig ?? readFileSync(file("kubeconfig"), "utf8"),
      }),
    });
  },
} satisfies Plugin;
