import type { Argument, CommandUnknownOpts, Option } from "@commander-js/extra-typings";

/** What the word under the cursor stands for. */
export interface Position {
  command: CommandUnknownOpts;
  /** The option or argument that it is the value of. */
  slot?: Option | Argument;
  /** The arguments before it. */
  operands: string[];
  /** The values given to options so far, by the option's name. */
  values: Map<string, string>;
  /** The `--flag=` that the word starts with, if any, and the rest of it. */
  prefix: string;
  typed: string;
}

/** A command's options, then those that it inherits. */
export function optionsOf(command: CommandUnknownOpts): Option[] {
  const help = command.createHelp();
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
}

/** Reads the words after the program's name. The last is the one being typed. */
export function locate(program: CommandUnknownOpts, words: readonly string[]): Position {
  let command = program;
  let pending: Option | undefined;
  const operands: string[] = [];
  const values = new Map<string, string>();
  const splitOption = (word: string): [Option | undefined, string | undefined] => {
    const [flag, value] = word.split(/=(.*)/s);
    const option = optionsOf(command).find(({ long, short }) => flag === long || flag === short);
    return [option?.required ? option : undefined, value];
  };

  for (const word of words.slice(0, -1)) {
    // bash makes a word of its own of the = in --flag=value.
    if (pending && word === "=") continue;
    if (pending) {
      values.set(pending.name(), word);
      pending = undefined;
    } else if (word.startsWith("-")) {
      const [option, value] = splitOption(word);
      if (option && value !== undefined) values.set(option.name(), value);
      else pending = option;
    } else if (word !== "help" || command.commands.length === 0) {
      const next = command.commands.find((sub) => [sub.name(), ...sub.aliases()].includes(word));
      if (next && operands.length === 0) command = next;
      else operands.push(word);
    }
  }

  const last = words.at(-1) ?? "";
  const at = { command, operands, values, prefix: "", typed: last };
  if (pending) return { ...at, slot: pending, typed: last === "=" ? "" : last };
  if (last.startsWith("-")) {
    const [slot, typed] = splitOption(last);
    return slot && typed !== undefined ? { ...at, slot, prefix: `${slot.long}=`, typed } : at;
  }
  const { registeredArguments } = command;
  const variadic = registeredArguments.find((argument) => argument.variadic);
  return { ...at, slot: registeredArguments[operands.length] ?? variadic };
}
