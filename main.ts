import { main } from "./src/cli/program.ts";

Deno.exit(
  await main(Deno.args, {
    builtins: async () => (await import("./plugins/mod.ts")).builtins,
    localModule: async () => (await import("./plugins/modules/local_files.ts")).localModule,
  }),
);
