import { Document } from "../../input/document.ts";
import { inherit } from "../../input/profiles/compose.ts";
import { entrySchema } from "../../model/cluster_schema.ts";
import type { ProfileFiles } from "../profiles.ts";
import type { Repository } from "../repository.ts";
import type { Findings } from "./findings.ts";

/**
 * A profile is checked through the clusters that use it. The entries of any other may be partial,
 * so only their keys are. Gives the number of all profiles.
 */
export async function checkUnusedProfiles(
  { registry }: Repository,
  files: ProfileFiles,
  findings: Findings,
): Promise<number> {
  const profiles = await files.all();
  const schema = entrySchema(registry.kinds);
  for (const name of files.declared.difference(files.used)) {
    const { layer, problems, warnings } = profiles.get(name)!;
    findings.add("error", ...problems);
    findings.add("warning", ...warnings);
    if (!layer) continue;
    const { origin } = layer.document;
    const parts = new Map([[origin, layer.document]]);
    const document = new Document("", origin).view(undefined, parts);
    for (const { node } of layer.entries) document.view(node, parts).input(schema);
    await findings.attempt(undefined, () => {
      inherit({ ...layer, document }, profiles).finish((it) => findings.add("warning", it));
    });
  }
  return files.used.size;
}
