import { type CommandUnknownOpts, Option } from "@commander-js/extra-typings";
import type { Cli } from "../cli.ts";
import { namesOf } from "./names.ts";
import { locate, optionsOf, type Position } from "./position.ts";

type Candidate = [value: string, description?: string];

/** Commands whose argument is a name that does not exist yet. */
const NAMING_COMMANDS = ["create", "adopt", "init"];

/**
 * What a shell's script is told: a line of `VALUE<tab>DESCRIPTION` for each candidate, or the one
 * line `:directories` or `:files`, which the shell completes by itself.
 */
export async function answer(
  program: CommandUnknownOpts,
  cli: Cli,
  words: readonly string[],
): Promise<string> {
  const position = locate(program, words);
  const subject = subjectOf(position);
  if (subject === "dir") return ":directories\n";
  if (subject === "file" || subject === "path") return ":files\n";

  for (const flag of ["path", "home"]) {
    const value = position.values.get(flag);
    if (value) program.setOptionValue(flag, unquote(value));
  }
  // A broken repository, or none, is no reason to disturb someone who is typing.
  const names = position.slot?.argChoices ??
    await namesOf(subject, cli, position.operands).catch(() => []);
  const candidates = [...grammar(position), ...names.map((name): Candidate => [name])];
  return candidates
    .filter(([value]) => value.startsWith(position.typed) && !position.operands.includes(value))
    .map(([value, description = ""]) => `${position.prefix}${value}\t${description}\n`)
    .join("");
}

/** The flags or subcommands that may stand here. */
function grammar({ command, slot, operands, typed }: Position): Candidate[] {
  if (slot instanceof Option) return [];
  if (typed.startsWith("-")) {
    return optionsOf(command).map((option) => [option.long ?? option.flags, option.description]);
  }
  const help = command.createHelp();
  const commands = operands.length === 0 ? help.visibleCommands(command) : [];
  return commands.map((sub) => [sub.name(), help.subcommandDescription(sub)]);
}

/** What kind of thing is wanted, going by the placeholder in the help: `<dir>`, `[cluster...]`. */
function subjectOf({ command, slot }: Position): string | undefined {
  if (slot instanceof Option) {
    const placeholder = slot.flags.match(/<(.*)>/)?.[1];
    return placeholder === "name" ? slot.name().replace(/^mgmt-/, "") : placeholder;
  }
  if (!slot || NAMING_COMMANDS.includes(command.name())) return undefined;
  return slot.name().startsWith("name") ? command.parent?.name() : slot.name().replace(/s$/, "");
}

/** bash and zsh hand over words as they were typed. */
function unquote(word: string): string {
  return word.replace(/^~(?=\/|$)/, () => Deno.env.get("HOME") ?? "~")
    .replace(/\\(.)|'([^']*)'|"([^"]*)"/g, "$1$2$3");
}
