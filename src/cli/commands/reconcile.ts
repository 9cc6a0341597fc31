import { type Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { OVERRIDES } from "../../model/overrides.ts";
import { type Cli, examples } from "../cli.ts";

export function register(program: Command, cli: Cli): void {
  runCommand(program, "reconcile")
    .summary("make the clusters equal to their definitions")
    .description(
      "Make the clusters equal to their definitions. For each: ask its status, create, scale or " +
        "delete it as needed, apply the resources that drifted, then remove what is marked.",
    )
    .option("--dry-run", "say what would be done, and change nothing")
    .option("--plan <file>", "apply a saved plan, unless it is stale")
    .addHelpText(
      "after",
      examples(
        "hyve reconcile",
        "hyve reconcile production --dry-run",
        "hyve reconcile --only ingress",
        "hyve reconcile --plan plan.json",
        "hyve reconcile -l env=staging --max-failures 1",
      ),
    )
    .action(async (names, flags) => {
      const { runFleet } = await import("../actions/fleet.ts");
      await runFleet(cli, { ...flags, names }, "log");
    });

  runCommand(program, "diff")
    .summary("show what reconcile would change")
    .description(
      "Show what reconcile would change, field by field, with Secrets masked. Clusters with the " +
        "same change share one block. Changes nothing.",
    )
    .option("--full", "also show the fields of new objects, version labels and long values")
    .option("--out <file>", "also save the plan, for reconcile --plan")
    .addOption(
      new Option("-o, --output <format>", "markdown suits a pull-request comment")
        .choices(["text", "markdown"] as const).default("text" as const),
    )
    .addHelpText(
      "after",
      examples(
        "hyve diff",
        "hyve diff production --detailed-exitcode",
        "hyve diff --output markdown",
        "hyve diff --out plan.json",
      ),
    )
    .action(async (names, { output, ...flags }) => {
      const { runFleet } = await import("../actions/fleet.ts");
      await runFleet(cli, { ...flags, names, dryRun: true }, output);
    });

  fleetCommand(program, "status")
    .summary("show what runs where, and whether it is in sync and healthy")
    .description(
      "Show a grid of clusters by resources: whether each is in sync, its health, and its " +
        "chart's version. Changes nothing.",
    )
    .option("--outdated", "also show each chart's newest version")
    .addHelpText(
      "after",
      examples("hyve status", "hyve status -l env=prod --outdated", "hyve status --json"),
    )
    .action(async (names, flags) => {
      const { showStatus } = await import("../actions/status.ts");
      await showStatus(cli, { ...flags, names });
    });
}

function fleetCommand(program: Command, name: string) {
  return program.command(name)
    .argument("[clusters...]", "only these clusters")
    .option(
      "-l, --selector <labels>",
      "only the clusters whose labels match, such as env=prod",
      allOf,
    )
    .option("--concurrency <n>", "clusters at a time (default: hyve.yaml's, else 8)", positive);
}

/** `reconcile` and `diff` take the same flags, so that any reconcile can be previewed. */
function runCommand(program: Command, name: string) {
  const command = fleetCommand(program, name)
    .option(
      "--only <resource>",
      "write only this resource, and create, scale or prune nothing (repeatable)",
      (name: string, earlier: string[] | undefined) => [...earlier ?? [], name],
    )
    .option("--max-failures <n>", "start no further cluster after this many have failed", positive)
    .option("--detailed-exitcode", "exit with 2 when there are changes")
    .option("--no-cache", "check every object in full")
    .option("--lock-timeout <duration>", "wait this long for a cluster that another run holds")
    .option("--allow-delete-all", "let strictDelete act when no definition is left");
  for (const { name, help } of Object.values(OVERRIDES)) command.option(`--${name}`, help);
  return command;
}

/** Keeping only the last selector would reach clusters that an earlier one rules out. */
function allOf(selector: string, earlier: string | undefined): string {
  return earlier === undefined ? selector : `${earlier},${selector}`;
}

function positive(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) {
    throw new InvalidArgumentError("Expected a whole number above 0.");
  }
  return Number(text);
}
