import type { OpenOptions, Repository } from "../../repo/repository.ts";
import type { Cli } from "../cli.ts";

/** The repository, or where there is none, the caller's directory: an author may have no other. */
export async function repositoryOrHere(
  cli: Cli,
  options: Partial<OpenOptions> = {},
): Promise<Repository> {
  const { findRoot } = await import("../../repo/root.ts");
  const found = cli.flags().path !== undefined || await findRoot(cli).catch(() => undefined);
  return await cli.repository(found ? options : { ...options, path: cli.cwd });
}
