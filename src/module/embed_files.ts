import { resolve } from "node:path";
import type { Fields } from "../kube/kubeconfig/kubeconfig.ts";
import { isRecord } from "../model/objects.ts";
import { exists, ifExists } from "../system/files.ts";

const FILE_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

/**
 * Frees a kubeconfig's cluster or user from the place where it was written, which may be about to
 * go: a path relative to one of `directories` is made absolute, and a file in the first is embedded.
 */
export async function embedFiles(original: Fields, directories: string[]): Promise<Fields> {
  const locate = async (path: string): Promise<string> => {
    const places = directories.map((directory) => resolve(directory, path));
    for (const place of places) if (await exists(place)) return place;
    return places.at(-1)!;
  };
  const fields = { ...original };
  for (const key of FILE_FIELDS) {
    if (typeof fields[key] !== "string" || fields[key] === "") continue;
    const path = fields[key] = await locate(fields[key]);
    const bytes = path.startsWith(`${directories[0]}/`) && await ifExists(Deno.readFile(path));
    if (!bytes) continue;
    delete fields[key];
    if (key === "tokenFile") fields.token = new TextDecoder().decode(bytes).trim();
    else fields[`${key}-data`] = bytes.toBase64();
  }
  const { exec } = fields;
  if (isRecord(exec) && typeof exec.command === "string" && exec.command.includes("/")) {
    fields.exec = { ...exec, command: await locate(exec.command) };
  }
  return fields;
}
