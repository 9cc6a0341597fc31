import type { HookEntry } from "../../model/cluster.ts";
import type { Problem } from "../../model/errors.ts";
import { readClusterFiles } from "../named_files.ts";
import type { Repository } from "../repository.ts";
import { readTemplateFiles } from "../templates.ts";

export interface HookUses {
  /** Every hook entry of every cluster and template, with the file that holds it. */
  uses: { entry: HookEntry; origin: string }[];
  /** Of the files that could not be read, whose hooks are therefore missing above. */
  problems: Problem[];
}

export async function hookUses(repository: Repository): Promise<HookUses> {
  const files = [...await readClusterFiles(repository), ...await readTemplateFiles(repository)];
  return {
    uses: files.flatMap(({ value, origin }) =>
      Object.values(value?.hooks ?? {}).flat().map((entry) => ({ entry, origin }))
    ),
    problems: files.flatMap(({ problems }) => problems),
  };
}
