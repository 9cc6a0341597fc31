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
    .addHelpText(
      "after",
      examples(
        "hyve reconcile",
        "hyve reconcile production --dry-run",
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
      "Show what reconcile would change, field by field, with Secrets masked. Changes nothing.",
    )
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
      ),
    )
    .action(async (names, { output, ...flags }) => {
      const { runFleet } = await import("../actions/fleet.ts");
      await runFleet(cli, { ...flags, names, dryRun: true }, output);
    });
}

/** Both take the same flags, so that any reconcile can be previewed. */
function runCommand(program: Command, name: string) {
  const command = program.command(name)
    .argument("[clusters...]", "only these clusters")
    .option(
      "-l, --selector <labels>",
      "only the clusters whose labels match, such as env=prod",
      allOf,
    )
    .option("--concurrency <n>", "clusters at a time (default: hyve.yaml's, else 8)", positive)
    .option("--max-failures <n>", "start no further cluster after this many have failed", positive)
    .option("--detailed-exitcode", "exit with 2 when there are changes")
    .option("--no-cache", "check every object in full")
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
