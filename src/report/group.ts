// Finds the changes that clusters share, so that a plan shows each once.
import { canonicalJson } from "../model/hash.ts";
import type { CycleResult, Finding } from "./cycle_result.ts";

/** Stands for each cluster's default namespace. No real namespace can have this name. */
const DEFAULT_NAMESPACE = "<namespace>";

export interface Member {
  name: string;
  /** What `<namespace>` means for this cluster, if the group's findings use it. */
  namespace?: string;
}

/** Findings that exactly these clusters have. */
export interface Group {
  clusters: Member[];
  findings: Finding[];
}

type Cycle = Pick<CycleResult, "findings" | "defaultNamespace">;

/** A finding, and the places in the run of the clusters that have it. */
interface Shared {
  finding: Finding;
  places: number[];
  namespaced?: boolean;
}

/**
 * Findings are equal only if all of their fields are, including those that a view leaves out. The
 * one exception is the namespace of an object, if that is the default one of each cluster. Larger
 * groups come first.
 */
export function groupFindings(clusters: ReadonlyMap<string, Cycle>): Group[] {
  const [names, cycles] = [[...clusters.keys()], [...clusters.values()]];
  const namespaceAt = (place: number): string | undefined => cycles[place]!.defaultNamespace;
  const all = cycles.flatMap(({ findings }, place) =>
    findings.map((finding): Shared => ({ finding, places: [place] }))
  );

  const literal = mergeEqual(all);
  const general = mergeEqual(literal.map((shared) => {
    const [namespace, ...others] = new Set(shared.places.map(namespaceAt));
    const finding = others.length > 0
      ? shared.finding
      : withoutNamespace(shared.finding, namespace);
    return { ...shared, finding, namespaced: finding !== shared.finding, original: shared };
  })).map((it) => it.places.length === it.original.places.length ? it.original : it);

  return [...Map.groupBy(general, ({ places }) => places.join()).values()]
    .sort(([a], [b]) => b!.places.length - a!.places.length || a!.places[0]! - b!.places[0]!)
    .map((shared) => {
      const namespaced = shared.some((it) => it.namespaced);
      return {
        clusters: shared[0]!.places.map((place) => ({
          name: names[place]!,
          ...namespaced && { namespace: namespaceAt(place) },
        })),
        findings: shared.map(({ finding }) => finding),
      };
    });
}

/** A cluster may have the same finding twice, as when a hook runs a workflow twice. Both stay. */
function mergeEqual<T extends Shared>(list: readonly T[]): T[] {
  const merged: T[] = [];
  const byContent = new Map<string, T[]>();
  for (const item of list) {
    const equal = byContent.getOrInsert(contentOf(item.finding), []);
    const other = equal.find(({ places }) => !item.places.some((place) => places.includes(place)));
    if (other) {
      other.places = [...other.places, ...item.places].sort((a, b) => a - b);
      continue;
    }
    const copy = { ...item };
    equal.push(copy);
    merged.push(copy);
  }
  return merged;
}

/** A step or a problem is a whole event, which also has a time and a cluster. */
function contentOf(finding: Finding): string {
  if (finding.type === "step") {
    return canonicalJson([finding.step.step, finding.step.workflow, finding.fields]);
  }
  if (!("problem" in finding)) return canonicalJson(finding);
  const { message, detail, hint, location } = finding.problem;
  return canonicalJson({ ...finding, problem: { message, detail, hint, location } });
}

function withoutNamespace(finding: Finding, namespace: string | undefined): Finding {
  if (!namespace || !("changes" in finding)) return finding;
  if (!finding.changes.some((change) => change.namespace === namespace)) return finding;
  const changes = finding.changes.map((change) =>
    change.namespace === namespace ? { ...change, namespace: DEFAULT_NAMESPACE } : change
  );
  return { ...finding, changes };
}
