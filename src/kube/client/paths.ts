import { HyveError } from "../../model/errors.ts";

/** One kind, as the server serves it. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  verbs?: readonly string[];
}

/** Escapes one segment of a path. It refuses what would address something else, as `..` does. */
export function segment(what: string, text: string): string {
  if (typeof text === "string" && !/^\.{0,2}$|[/%]/.test(text) && text.isWellFormed()) {
    return encodeURIComponent(text);
  }
  throw new HyveError(`${JSON.stringify(text)} is not a valid ${what}`, {
    hint: 'It must be text other than "", "." and "..", without "/" or "%".',
  });
}

export function groupVersionPath(apiVersion: string): string {
  if (!/^([a-z\d][\w.-]*\/)?[a-z\d]+$/i.test(apiVersion)) {
    throw new HyveError(`${JSON.stringify(apiVersion)} is not a valid apiVersion`, {
      hint: 'Write it as "v1" or "apps/v1".',
    });
  }
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}`;
}

/** Without `namespace`, a namespaced kind is addressed in all namespaces. */
export function collectionPath(resource: Omit<Resource, "kind">, namespace?: string): string {
  const scope = resource.namespaced && namespace !== undefined
    ? `/namespaces/${segment("namespace", namespace)}`
    : "";
  return `${groupVersionPath(resource.apiVersion)}${scope}/${resource.plural}`;
}

export function objectPath(
  resource: Omit<Resource, "kind">,
  { namespace, name }: { namespace?: string; name: string },
): string {
  return `${collectionPath(resource, namespace ?? "")}/${segment("name", name)}`;
}
