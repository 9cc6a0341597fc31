import type { Command } from "@commander-js/extra-typings";
import { type Cli, examples } from "../cli.ts";
import { write } from "../write.ts";

export function register(program: Command, cli: Cli): void {
  program.command("completions")
    .description("print the script that completes commands, flags and names in a shell")
    .addArgument(program.createArgument("<shell>", "your shell").choices(["bash", "zsh", "fish"]))
    .addHelpText(
      "after",
      examples(
        'eval "$(hyve completions bash)"',
        'eval "$(hyve completions zsh)"',
        "hyve completions fish >~/.config/fish/completions/hyve.fish",
      ),
    )
    .action(async (shell) => {
      const { SCRIPTS } = await import("../completion/scripts.ts");
      write(Deno.stdout, SCRIPTS[shell]);
    });

  // The scripts ask this at every Tab, so they never go out of date.
  program.command("__complete", { hidden: true })
    .argument("[word...]")
    .action(async (words) => {
      const { answer } = await import("../completion/answer.ts");
      write(Deno.stdout, await answer(program, cli, words));
    });
}
