import type { Command } from "@commander-js/extra-typings";
import type { Cli } from "./cli.ts";

export function register(_program: Command, _cli: Cli): void {}
