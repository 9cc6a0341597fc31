// Finds out how one entry stands. It gives facts, and has no way to write.
import * as z from "zod";
import type { ResourceEntry } from "../model/cluster.ts";
import { attempt, HyveError } from "../model/errors.ts";
import { canonicalJson, sha256 } from "../model/hash.ts";
import { identity, isNamespace, isRecord, isSecret, refOf } from "../model/objects.ts";
import { isJson } from "../plugin/calls.ts";
import type { Change, Comparison, Json, KubeObject, Plan, Refusal } from "../plugin/mod.ts";
import type { Kind } from "../plugin/registry.ts";
import {
  ALONE,
  callKind,
  compareOptions,
  concealSecrets,
  readerFor,
  type Surroundings,
} from "./context.ts";
import { Footprint } from "./footprint.ts";
import { heldBy } from "./inventory.ts";
import type { ReadLink } from "./link.ts";

export interface Observation {
  entry: ResourceEntry;
  /** Of its configuration. */
  hash: string;
  /** The objects that it declares, each in its namespace. */
  objects: KubeObject[];
  /** Of those that exist, by identity. */
  uids: ReadonlyMap<string, string>;
  changes: Change[];
  /** Namespaces that the entry names and nobody has made. They are created, and never tracked. */
  namespaces: KubeObject[];
  /** Objects that the server, or a managed kind, would not take. */
  refusals: Refusal[];
  /** For a managed kind. */
  plan?: Plan<Json>;
}

export interface Rendering {
  objects: KubeObject[];
  hash: string;
}

const objectSchema = z.object({
  apiVersion: z.string().min(1),
  kind: z.string().min(1),
  metadata: z.object({ name: z.string(), namespace: z.string().nullish() }),
});
const objectsSchema = z.array(objectSchema);
const renderedSchema = z.object({ objects: objectsSchema, config: z.string().optional() });
const jsonSchema = z.custom((value) => isJson(value), "expected a JSON value");
const planSchema = z.object({
  id: z.string(),
  config: jsonSchema.optional(),
  changes: z.array(z.object({
    action: z.enum(["create", "update", "delete"]),
    kind: z.string(),
    name: z.string(),
    apiVersion: z.string().optional(),
    note: z.string().optional(),
    fields: z.array(
      z.object({ path: z.string(), before: jsonSchema.optional(), after: jsonSchema.optional() }),
    ).optional(),
  })),
  objects: objectsSchema.optional(),
  crds: objectsSchema.optional(),
  refusals: z.array(
    z.object({
      object: objectSchema,
      reason: z.string(),
      code: z.literal("kind-not-served").optional(),
    }),
  ).optional(),
  receipt: jsonSchema,
  apply: z.custom((apply) => typeof apply === "function", "expected a function"),
});

/** One look at one entry. */
export class Observer {
  readonly footprint: Footprint = new Footprint();
  #rendering: Promise<Rendering | undefined> | undefined;

  constructor(readonly entry: ResourceEntry, private readonly link: ReadLink) {}

  /** The objects of an object kind, before the cluster is asked about them. */
  render(): Promise<Rendering | undefined> {
    return this.#rendering ??= attempt(`Cannot render resource "${this.entry.name}"`, async () => {
      const kind = this.#kind();
      if (kind.type !== "object") return undefined;
      const given = await callKind(
        "render",
        this.entry,
        kind,
        this.link.site,
        (entry) =>
          kind.definition.render(
            entry.spec,
            readerFor(entry, kind, this.link, ALONE, this.footprint),
          ),
      );
      const rendered = Array.isArray(given) ? { objects: given, config: undefined } : given;
      if (!isRecord(rendered) || !("objects" in rendered)) {
        throw new HyveError(`Plugin "${kind.plugin}" did not return a list of objects`);
      }
      checkResult(renderedSchema, rendered, kind);
      const objects = concealSecrets(rendered.objects, this.link.site);
      if (objects.length === 0) {
        throw new HyveError("It holds no objects", {
          hint: `To remove what it made, set "delete: true" on the entry.`,
        });
      }
      return {
        objects,
        hash: sha256(rendered.config ?? canonicalJson(objects.map(withoutValues))),
      };
    });
  }

  async observe(around: Surroundings): Promise<Observation> {
    const rendering = await this.render();
    const expected = [...around.expected, ...this.#namedNamespaces()];
    return await attempt(`Cannot check resource "${this.entry.name}"`, async () => {
      const seen = rendering
        ? await this.#compare(rendering, { ...around, expected })
        : await this.#plan({ ...around, expected });
      const namespaces = await this.#missingNamespaces(seen, around);
      const note = "Created because the entry names it. It is never pruned.";
      const creates = namespaces.map((object): Change => ({
        action: "create",
        ...refOf(object),
        note,
      }));
      return { ...seen, entry: this.entry, namespaces, changes: [...creates, ...seen.changes] };
    });
  }

  async #compare({ objects, hash }: Rendering, around: Surroundings): Promise<Seen> {
    const { entry, link } = this;
    const reader = await link.reader();
    const namespace = entry.namespace ?? link.defaultNamespace;
    const located = await reader.locate(objects, namespace, [...around.declared, ...objects]);
    this.footprint.read(located.map(refOf));
    const comparisons = await reader.compare(located, {
      ...compareOptions(entry, link.site, around),
      foreign: false,
    });
    return {
      hash,
      objects: located,
      uids: uidsOf(comparisons),
      changes: comparisons.flatMap(changeOf),
      refusals: comparisons.flatMap(({ object, rejected, code }) =>
        rejected ? [{ object, reason: rejected, code }] : []
      ),
    };
  }

  async #plan(around: Surroundings): Promise<Seen> {
    const { entry, link: { site } } = this;
    const kind = this.#kind() as Extract<Kind, { type: "managed" }>;
    const comparisons: Comparison[] = [];
    const held = heldBy(site.state, entry.name);
    const previous = held?.kind === entry.kind ? structuredClone(held.receipt) : undefined;
    const plan = await callKind("plan", entry, kind, site, (called) => {
      const reader = readerFor(called, kind, this.link, around, this.footprint);
      const { compare } = reader.kube;
      reader.kube.compare = async (objects, namespace) => {
        const compared = await compare(objects, namespace);
        comparisons.push(...compared);
        return compared;
      };
      return kind.definition.plan(entry.spec, reader, previous);
    });
    checkResult(planSchema, plan, kind);
    return {
      hash: sha256(canonicalJson(plan.config)),
      objects: concealSecrets(plan.objects ?? [], site),
      uids: uidsOf(comparisons),
      changes: plan.changes,
      refusals: plan.refusals ?? [],
      plan,
    };
  }

  async #missingNamespaces(
    { objects, changes }: Seen,
    around: Surroundings,
  ): Promise<KubeObject[]> {
    const made = [...around.expected, ...objects].filter(isNamespace).map(({ metadata }) =>
      metadata.name
    );
    const missing: KubeObject[] = [];
    for (const object of this.#namedNamespaces()) {
      const { name } = object.metadata;
      const fills = changes.some((change) =>
        change.action === "create" && change.namespace === name
      );
      if (!fills || made.includes(name) || objects.length === 0) continue;
      this.footprint.read([refOf(object)]);
      // Someone who may not read namespaces cannot create one either.
      const live = await (await this.link.reader()).get(refOf(object)).catch(() => object);
      if (!live) missing.push(object);
    }
    return missing;
  }

  #namedNamespaces(): KubeObject[] {
    const name = this.#ownNamespace() ?? this.entry.namespace;
    return name ? [{ apiVersion: "v1", kind: "Namespace", metadata: { name } }] : [];
  }

  /** A kind may have a `namespace` of its own, as `helm` and `secret` do. */
  #ownNamespace(): string | undefined {
    const { spec } = this.entry;
    return isRecord(spec) && typeof spec.namespace === "string"
      ? spec.namespace || undefined
      : undefined;
  }

  #kind(): Kind {
    return this.link.site.run.planner.registry.kinds.get(this.entry.kind)!;
  }
}

type Seen = Omit<Observation, "entry" | "namespaces">;

function checkResult(schema: z.ZodType, result: unknown, { plugin }: Kind): void {
  const [issue] = schema.safeParse(result, { jitless: true }).error?.issues ?? [];
  if (!issue) return;
  const place = ["result", ...issue.path].join(".");
  throw new HyveError(`Plugin "${plugin}" gave an unusable ${place}: ${issue.message}`);
}

function changeOf({ object, change, rejected, uid }: Comparison): Change[] {
  if (change || !rejected) return change ? [change] : [];
  return [{ action: uid ? "update" : "create", ...refOf(object) }];
}

function uidsOf(comparisons: readonly Comparison[]): Map<string, string> {
  return new Map(
    comparisons.flatMap(({ object, uid }) => uid ? [[identity(refOf(object)), uid]] : []),
  );
}

/** The hash is committed, so it covers a Secret's keys and not its values. */
function withoutValues(object: KubeObject): unknown {
  if (!isSecret(object)) return object;
  const keys = (field: unknown): string[] => isRecord(field) ? Object.keys(field).sort() : [];
  const { name, namespace } = object.metadata;
  return {
    name,
    namespace,
    type: object.type,
    keys: [...keys(object.data), ...keys(object.stringData)],
  };
}
