import { main } from "./src/cli/program.ts";

Deno.exit(await main(Deno.args, async () => (await import("./plugins/mod.ts")).builtins));
