// Helm keeps each revision of a release in a Secret. Reading those spares starting Helm.
import { Buffer } from "node:buffer";
import { gunzipSync, gzipSync } from "node:zlib";
import type { KubeObject, KubeReads } from "../../../src/plugin/mod.ts";
import type { Target, Values } from "./spec.ts";

/** What we use of Helm's record, which has this form in Helm 3 and 4. */
export interface Release {
  version: number;
  info: { status: string; description?: string; first_deployed?: string; last_deployed?: string };
  chart: {
    metadata: { name: string; version: string; appVersion?: string; dependencies?: unknown[] };
    files?: { name: string; data: string | null }[] | null;
  };
  config?: Values;
  manifest?: string;
  hooks?: {
    kind: string;
    manifest: string;
    events?: string[];
    name?: string;
    delete_policies?: string[];
  }[] | null;
  /** `ssa` when Helm 4 wrote the objects by server-side apply. */
  apply_method?: string;
}

export interface Revision extends Release {
  secret: KubeObject;
}

export interface History {
  latest?: Revision;
  /** The revision from which Helm would upgrade. */
  base?: Revision;
  /** Some revision was once deployed, so the chart's install hooks have run. */
  installed: boolean;
}

/** The Secrets of the release's revisions, latest first. */
export async function listRecords(
  { name, namespace }: Target,
  kube: KubeReads,
  ...selectors: string[]
): Promise<KubeObject[]> {
  const labelSelector = ["owner=helm", `name=${name}`, ...selectors].join(",");
  const secrets = await kube.list({ apiVersion: "v1", kind: "Secret", namespace, labelSelector });
  const number = (secret: KubeObject): number => Number(secret.metadata.labels?.version);
  return secrets.toSorted((a, b) => number(b) - number(a));
}

export async function readHistory(target: Target, kube: KubeReads): Promise<History> {
  const list = (selector: string): Promise<KubeObject[]> => listRecords(target, kube, selector);
  const current = await list("status!=superseded");
  if (!current[0]) return { installed: false };
  const latest = decode(current[0]);
  const deployed = current.find(({ metadata }) => metadata.labels?.status === "deployed");
  if (deployed === current[0]) return { latest, base: latest, installed: true };
  if (deployed) return { latest, base: decode(deployed), installed: true };
  if (latest.info.status === "uninstalled") return { latest, installed: false };
  return { latest, base: latest, installed: (await list("status=superseded")).length > 0 };
}

/** Helm is at work on it, or was when it died. */
export function isPending({ info: { status } }: Release): boolean {
  return status.startsWith("pending-") || status === "uninstalling";
}

/** The revision's Secret with the status `failed`, from which Helm is willing to go on. */
export function markedFailed({ secret, ...release }: Revision): KubeObject {
  const info = { ...release.info, status: "failed", description: "Interrupted" };
  const record = gzipSync(JSON.stringify({ ...release, info })).toString("base64");
  const { name, namespace } = secret.metadata;
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace, labels: { status: "failed" } },
    type: secret.type,
    data: { release: btoa(record) },
  };
}

function decode(secret: KubeObject): Revision {
  try {
    const bytes = Buffer.from(atob((secret.data as { release: string }).release), "base64");
    const release: Release = JSON.parse(gunzipSync(bytes).toString());
    if (release.info.status && release.chart.metadata) return { ...release, secret };
  } catch {
    // Reported below, without the parser's words: they could quote the release's values.
  }
  const { namespace, name } = secret.metadata;
  throw new Error(`Secret ${namespace}/${name} is no readable Helm release; restore or delete it`);
}
