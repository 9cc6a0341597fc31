import type { Command } from "@commander-js/extra-typings";
import { type Cli, examples } from "../cli.ts";

export function register(program: Command, cli: Cli): void {
  program.command("render")
    .description("print a cluster's definition, with its profiles merged and references replaced")
    .argument("<cluster>", "the cluster's name")
    .argument("[entry]", "only this entry of spec.resources")
    .option("--objects", "print the Kubernetes objects instead, with Secrets masked")
    .addHelpText("after", examples("hyve render prod-eu", "hyve render prod-eu ingress --objects"))
    .action(async (cluster, entry, { objects }) => {
      const { printDefinition, printObjects } = await import("../actions/render.ts");
      await (objects ? printObjects : printDefinition)(cli, cluster, entry);
    });
}
