import type { Repository } from "../../repo/repository.ts";
import type { Cli } from "../cli.ts";

/** The names of the clusters, resources, templates, workflows or contexts, those of broken files included. */
export async function namesOf(
  subject: string | undefined,
  cli: Cli,
  [cluster]: readonly string[] = [],
): Promise<string[]> {
  const named = (items: { name?: string }[]): string[] => items.flatMap(({ name }) => name ?? []);
  switch (subject) {
    case "cluster": {
      const { readClusterFiles } = await import("../../repo/named_files.ts");
      return named(await readClusterFiles(await repository(cli)));
    }
    case "resource":
    case "entry": {
      const { entryNames } = await import("../../repo/merged_definition.ts");
      return await entryNames(await repository(cli), subject === "entry" ? cluster : undefined);
    }
    case "template": {
      const { readTemplateFiles } = await import("../../repo/templates.ts");
      return named(await readTemplateFiles(await repository(cli)));
    }
    case "workflow": {
      const { workflowFiles } = await import("../../repo/workflows.ts");
      return [...(await workflowFiles(await repository(cli))).keys()];
    }
    case "context": {
      const { listContexts } = await import("../../repo/contexts.ts");
      return named(await listContexts(cli.home));
    }
    default:
      return [];
  }
}

/** Without its plugins: pressing Tab in a stranger's repository must not run its code. */
async function repository(cli: Cli): Promise<Repository> {
  return await cli.repository({ skipPlugins: true, reporter: await cli.reporter(() => {}) });
}
