import { dirname } from "node:path";
import { formatYaml } from "../input/yaml/format.ts";
import { ENTRY_KINDS, type Fields } from "../kube/kubeconfig/kubeconfig.ts";
import { HomeKubeconfig } from "../kube/kubeconfig/home.ts";
import type { Variables } from "../model/config.ts";
import { embedFiles } from "./embed_files.ts";
import { readKubeconfigs, sharedUser, withLogin } from "./shared_login.ts";

/**
 * The user's kubeconfig as kubectl would merge it, but with no current context: a module's
 * `kubectl --context kind-hub` works, and its bare `kubectl` reaches nothing. Empty if there is none.
 */
export async function namedContexts(variables: Variables, cwd: string): Promise<string> {
  // Most modules never look, so a file that cannot be read must not stop them.
  const paths = variables.KUBECONFIG || new HomeKubeconfig(variables).path;
  const files = await readKubeconfigs(paths, cwd);
  const merged: Record<string, Fields[]> = {};
  for (const { path, entries } of files) {
    for (const kind of ENTRY_KINDS) {
      for (const [name, fields] of entries[kind]) {
        const list = merged[`${kind}s`] ??= [];
        if (list.some((entry) => entry.name === name)) continue;
        const copy = await embedFiles(fields, [dirname(path)]).catch(() => fields);
        list.push({
          name,
          [kind]: kind === "user" ? withLogin(copy, sharedUser(files, name)) : copy,
        });
      }
    }
  }
  return merged.contexts ? formatYaml({ apiVersion: "v1", kind: "Config", ...merged }) : "";
}
