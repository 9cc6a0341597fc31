import { plan } from "../../reconcile/mod.ts";
import type { RunOptions } from "../../reconcile/ports.ts";
import { localEngine } from "../../repo/engine.ts";
import { RunResult } from "../../report/run_result.ts";
import { fleetStatus, statusText } from "../../report/status.ts";
import type { Cli } from "../cli.ts";
import { paintFor, textListener, widthOfOutput } from "../output.ts";

/** A dry run in which every entry is checked, whatever fails before it. */
export async function showStatus(cli: Cli, options: RunOptions): Promise<void> {
  const result = new RunResult();
  const reporter = await cli.reporter(textListener(undefined), result.record);
  const engine = localEngine(await cli.repository({ reporter }), { dryRun: true });
  const { failed } = await plan(engine, { ...options, keepGoing: true });
  if (cli.signal.aborted) return;
  const clusters = fleetStatus(result);
  cli.print({ clusters }, statusText(clusters, paintFor("out"), widthOfOutput()));
  cli.exitCode = failed ? 1 : 0;
}
