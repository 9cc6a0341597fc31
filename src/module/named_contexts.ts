import { dirname, resolve } from "node:path";
import { formatYaml } from "../input/yaml/format.ts";
import { ENTRY_KINDS, type Fields, parseKubeconfig } from "../kube/kubeconfig/kubeconfig.ts";
import { HomeKubeconfig } from "../kube/kubeconfig/home.ts";
import type { Variables } from "../model/config.ts";
import { embedFiles } from "./embed_files.ts";

/**
 * The user's kubeconfig as kubectl would merge it, but with no current context: a module's
 * `kubectl --context kind-hub` works, and its bare `kubectl` reaches nothing. Empty if there is none.
 */
export async function namedContexts(variables: Variables, cwd: string): Promise<string> {
  const paths = (variables.KUBECONFIG || new HomeKubeconfig(variables).path).split(":");
  const merged: Record<string, Fields[]> = {};
  for (const path of paths.filter(Boolean).map((path) => resolve(cwd, path))) {
    // Most modules never look, so a file that cannot be read must not stop them.
    const entries = await Deno.readTextFile(path).then((text) => parseKubeconfig(text, path))
      .catch(() => undefined);
    for (const kind of ENTRY_KINDS) {
      for (const [name, fields] of entries?.[kind] ?? []) {
        const list = merged[`${kind}s`] ??= [];
        if (list.some((entry) => entry.name === name)) continue;
        list.push({ name, [kind]: await embedFiles(fields, [dirname(path)]).catch(() => fields) });
      }
    }
  }
  return merged.contexts ? formatYaml({ apiVersion: "v1", kind: "Config", ...merged }) : "";
}
