import { type Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { HyveError } from "../../model/errors.ts";
import { type Cli, examples } from "../cli.ts";
import { write } from "../write.ts";

export function register(program: Command, cli: Cli): void {
  program.command("serve")
    .summary("keep reconciling, with a web page and an API")
    .description(
      "Reconcile on an interval and whenever files change, with a web page and an API to watch " +
        "it. The token is $HYVE_SERVE_TOKEN, or is made at the start and printed as a link.",
    )
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <port>", "0 picks a free one (default: server.port, else 8080)", parsePort)
    .option("--interval <duration>", "the time between runs", "5m")
    .option("--dry-run", "only report drift")
    .option("--allow-host <name...>", "a further name by which clients reach this server")
    .addHelpText(
      "after",
      examples(
        "hyve serve",
        "hyve serve --path /srv/fleet --interval 1m --dry-run",
        "hyve serve --host 0.0.0.0 --allow-host hyve.example.com",
      ),
    )
    .action(async ({ host, port, interval, dryRun = false, allowHost = [] }) => {
      const [{ serve }, { findRoot }, { parseDuration }, output] = await Promise.all([
        import("../../serve/serve.ts"),
        import("../../repo/root.ts"),
        import("../../model/duration.ts"),
        import("../output.ts"),
      ]);
      const intervalMs = parseDuration(interval);
      if (!intervalMs) {
        throw new HyveError(`Cannot use --interval ${interval}: expected a time such as 30s or 5m`);
      }
      const { path, json } = cli.flags();
      const root = await findRoot({ path, cwd: cli.cwd, home: cli.home });
      await serve({
        root,
        explicit: path !== undefined,
        host: host.replace(/^\[(.*)\]$/, "$1"),
        allowedHosts: allowHost,
        port,
        intervalMs,
        dryRun,
        openRepository: (options) => cli.repository(options),
        listener: json ? output.jsonListener : output.textListener("out"),
        onListening({ url, signInUrl }): void {
          const time = new Date().toISOString();
          const doing = dryRun ? "Checking" : "Reconciling";
          const lines = json
            ? JSON.stringify({ v: 1, time, type: "serve.started", url, signInUrl })
            : `${doing} ${root} every ${interval} and when its files change\n` +
              (signInUrl ? `Sign in at ${signInUrl}` : `Listening on ${url}`);
          write(Deno.stdout, `${lines}\n`);
        },
        signal: cli.signal,
      });
      cli.exitCode = 0; // Being told to stop is how a server ends.
    });
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Expected a number from 0 to 65535.");
}
