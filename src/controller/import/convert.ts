import { extname, join, normalize } from "node:path";
import * as z from "zod";
import type { Document } from "../../input/document.ts";
import { parseObjects } from "../../input/manifests.ts";
import { isComposed } from "../../input/profiles/compose.ts";
import { writtenSpec } from "../../input/profiles/written.ts";
import { readText } from "../../input/text.ts";
import { type Cluster, type HookEntry, NAMED_RESOURCE_PREFIX } from "../../model/cluster.ts";
import {
  API_VERSION,
  clusterDocumentSchema,
  isMarkedToLeave,
  profileDocumentSchema,
  templateDocumentSchema,
} from "../../model/cluster_schema.ts";
import { explain, HyveError, InputError, type Problem, problemsOf } from "../../model/errors.ts";
import { sha256 } from "../../model/hash.ts";
import type { SharedFields } from "../../input/cluster.ts";
import type { WorkflowStep } from "../../model/workflow.ts";
import { type NamedFile, readClusterFiles } from "../../repo/named_files.ts";
import { readSource } from "../../repo/definitions.ts";
import { ProfileFiles } from "../../repo/profiles.ts";
import type { Repository } from "../../repo/repository.ts";
import type { StateBackend } from "../../state/handle.ts";
import { readTemplateFiles, type Template } from "../../repo/templates.ts";
import { loadWorkflow, workflowFiles } from "../../repo/workflows.ts";
import { yamlFiles } from "../../input/yaml_files.ts";
import { isLocal } from "../../source/address.ts";
import { moduleTarget, type Target, workflowTarget } from "../../source/targets.ts";
import { type HyveKind, isObjectName } from "../objects/names.ts";
import type { Status } from "../objects/schemas.ts";
import { convertLastLayer, convertLayer, type Entry } from "./layers.ts";
import { localOnly } from "./local_only.ts";

/** etcd takes 1.5 MiB, and JSON's escapes need some of it. */
const LARGEST_MANIFEST = 1_200_000;

export interface Draft {
  apiVersion: string;
  kind: HyveKind;
  metadata: { name: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: Record<string, unknown>;
  status?: Status;
}

const writtenSchema = z.looseObject({
  resources: z.array(z.looseObject({ name: z.string() })).optional(),
});
type DocumentSchema = Parameters<typeof writtenSpec>[1];

/** Turns a repository into custom resources, or lists everything that stands in the way. */
export async function convertRepository(
  repository: Repository,
  store: StateBackend,
): Promise<Draft[]> {
  return await new Conversion(repository, store).run();
}

class Conversion {
  readonly #problems: Problem[] = [];
  /** By kind and the file that each came from, so that one which is shared is made once. */
  readonly #shared = new Map<string, Draft>();

  constructor(private readonly repository: Repository, private readonly store: StateBackend) {}

  async run(): Promise<Draft[]> {
    const { repository } = this;
    for (const [name, origin] of await workflowFiles(repository)) {
      await this.#about(origin, () => this.#workflow({ name }));
    }
    for (const origin of await yamlFiles(repository.root, "resources")) {
      await this.#about(origin, () => this.#namedResource(origin));
    }
    const profiles = new ProfileFiles(repository.root);
    const templates = await readTemplateFiles(repository, profiles);
    const clusters = await readClusterFiles(repository, profiles);
    await this.#profiles(profiles);
    const drafts: Draft[] = [];
    const convert = async <T>(
      files: NamedFile<T>[],
      one: (value: T, document: Document) => Promise<Draft>,
    ): Promise<void> => {
      for (const { value, document, problems, origin } of files) {
        this.#problems.push(...problems);
        if (value) await this.#about(origin, async () => drafts.push(await one(value, document!)));
      }
    };
    await convert(templates, (...file) => this.#template(...file));
    await convert(clusters, (...file) => this.#cluster(...file));
    // Each user of a broken profile has the same problem.
    const [first, ...rest] = new Map(this.#problems.map((it) => [JSON.stringify(it), it])).values();
    if (first) throw new InputError([first, ...rest]);
    return [...this.#shared.values(), ...drafts];
  }

  async #about(origin: string, work: () => Promise<unknown>): Promise<void> {
    await work().catch((error: unknown) => {
      this.#problems.push(...problemsOf(explain(`Cannot import ${origin}`, error)));
    });
  }

  /** One that nothing uses yet comes along too. */
  async #profiles(files: ProfileFiles): Promise<void> {
    const profiles = await files.all();
    const used = new Set(files.used);
    for (const name of used.union(files.declared)) {
      const { layer, problems } = profiles.get(name)!;
      if (!used.has(name)) this.#problems.push(...problems);
      if (!layer) continue;
      await this.#about(layer.document.origin, async () => {
        const written = this.#written(layer.document, profileDocumentSchema);
        const resources = written.resources &&
          await convertLayer(written.resources, (entry) => this.#entry(entry));
        this.#shared.set(`Profile ${name}`, draft("Profile", { name }, { ...written, resources }));
      });
    }
  }

  async #template(template: Template, document: Document): Promise<Draft> {
    const spec = await this.#spec(document, templateDocumentSchema, template);
    const description = template.description || undefined;
    return draft("Template", { name: template.name, labels: template.labels }, {
      ...spec,
      description,
    });
  }

  /** What the older dialect kept elsewhere, its region and its state, goes where it now belongs. */
  async #cluster(cluster: Cluster, document: Document): Promise<Draft> {
    const { name, labels, region, inlineState } = cluster;
    const definition = draft("ClusterDefinition", { name, labels }, {
      ...await this.#spec(document, clusterDocumentSchema, cluster),
      region: region || undefined,
      driverOutputs: undefined,
      appliedResources: undefined,
    });
    const state = await this.store.load(name) ?? inlineState;
    return { ...definition, status: { ...state, locked: await this.#pins(cluster) } };
  }

  /** The spec as written, but with hooks and manifests naming objects in place of files. */
  async #spec(
    document: Document,
    schema: DocumentSchema,
    definition:
      & SharedFields
      & Pick<Cluster, "profiles" | "resources">
      & Partial<Pick<Cluster, "envFrom">>,
  ): Promise<Record<string, unknown>> {
    const { hooks } = definition;
    const written = this.#written(document, schema);
    const merged = definition.resources.map((it) => ({ ...it, [it.kind]: it.spec }));
    const [first, ...rest] = localOnly(definition, merged);
    if (first) throw new InputError([first, ...rest]);
    const workflows: Record<string, HookEntry[]> = {};
    for (const [hook, entries] of Object.entries(hooks)) {
      for (const entry of entries) (workflows[hook] ??= []).push(await this.#workflow(entry));
    }
    const resources: Entry[] = [];
    if (isComposed(document)) {
      const inherited = (definition.profiles ?? []).flatMap((name) =>
        this.#shared.get(`Profile ${name}`)?.spec.resources as Entry[] | undefined ?? []
      );
      const layers = { inherited, own: written.resources ?? [], merged: definition.resources };
      resources.push(...await convertLastLayer(layers, (entry) => this.#entry(entry)));
    } else for (const entry of written.resources ?? []) resources.push(await this.#entry(entry));
    return {
      ...written,
      workflows: Object.keys(workflows).length > 0 ? workflows : undefined,
      resources: resources.length > 0 ? resources : written.resources,
    };
  }

  #written(document: Document, schema: DocumentSchema): z.infer<typeof writtenSchema> {
    return writtenSchema.parse(writtenSpec(document, schema, this.repository.registry.kinds));
  }

  async #entry(entry: Entry): Promise<Entry> {
    if (isMarkedToLeave(entry)) {
      const { name, forget, pause, timeout } = entry;
      return { name, delete: entry.delete, forget, pause, timeout };
    }
    const isBare = !Object.keys(entry).some((key) => this.repository.registry.kinds.has(key));
    const source = isBare ? NAMED_RESOURCE_PREFIX + entry.name : entry.source;
    if (typeof source !== "string") return entry;
    const isNamed = source.startsWith(NAMED_RESOURCE_PREFIX);
    if (!isNamed && !isLocal(source)) return entry;
    const wanted = isNamed ? source.slice(NAMED_RESOURCE_PREFIX.length) : stem(source);
    const name = await this.#share("Resource", normalize(source), wanted, async () => ({
      manifest: await this.#manifest(source),
    }));
    return isBare && name === entry.name
      ? entry
      : { ...entry, source: NAMED_RESOURCE_PREFIX + name };
  }

  /** One that no entry uses yet comes along too. The directory may also hold plain manifests. */
  async #namedResource(origin: string): Promise<void> {
    const [, name] = origin.match(/^resources\/([^/]+)\.ya?ml$/) ?? [];
    const text = await readText(join(this.repository.root, origin), origin);
    if (name && /^kind: *["']?Resource["']?\s*$/m.test(text)) await this.#entry({ name });
  }

  async #manifest(source: string): Promise<string> {
    const { text, origin } = await readSource(this.repository, source);
    if (text.length > LARGEST_MANIFEST) {
      throw new HyveError(`${origin} is too large for a custom resource`, {
        hint: "Split it, or refer to it as a git source: host/org/repo//path@version.",
      });
    }
    if (/^kind: *["']?Secret\b/m.test(text)) {
      this.repository.reporter.emit({
        type: "warning",
        message: `${origin} holds a Secret, and a custom resource is not protected as one`,
        hint: "If its values are in the file, use ${VARIABLES} or a secret: entry instead.",
      });
    }
    return text;
  }

  async #workflow(entry: HookEntry): Promise<HookEntry> {
    if ("source" in entry && !isLocal(entry.source)) return entry;
    const path = "name" in entry ? entry.name : normalize(`${entry.source}/${entry.path ?? ""}`);
    const name = await this.#share(
      "Workflow",
      path,
      "name" in entry ? path : stem(path),
      async () => {
        const { metadata, spec } = await loadWorkflow(this.repository, entry);
        for (const { steps } of spec.jobs) {
          for (const [at, step] of steps.entries()) steps[at] = await this.#step(step);
        }
        return { description: metadata.description, ...spec };
      },
    );
    return { name };
  }

  /** A Job has no repository, so an action takes its file along. */
  async #step(step: WorkflowStep): Promise<WorkflowStep> {
    const { action, with: options, workingDir = ".", ...rest } = step;
    const file = options?.file ?? "";
    if (!action || file.includes("//")) return step;
    const source = file.startsWith("/") ? file : `./${normalize(`${workingDir}/${file}`)}`;
    const manifest = await this.#manifest(source);
    parseObjects(manifest, source);
    const command = action === "kubectl-apply" ? "apply" : "delete --ignore-not-found";
    const end = `END_${sha256(manifest).slice(0, 8)}`;
    return {
      ...rest,
      script: `kubectl ${command} -f - <<'${end}'\n${manifest.trimEnd()}\n${end}\n`,
    };
  }

  /** Gives the object's name: `wanted`, if that is valid and free. */
  async #share(
    kind: HyveKind,
    origin: string,
    wanted: string,
    spec: () => Promise<Draft["spec"]>,
  ): Promise<string> {
    const known = this.#shared.get(`${kind} ${origin}`);
    if (known) return known.metadata.name;
    const plain = isObjectName(wanted) ? wanted : slug(wanted);
    const isTaken = [...this.#shared.values()]
      .some((other) => other.kind === kind && other.metadata.name === plain);
    const name = isTaken ? `${plain}-${sha256(origin).slice(0, 6)}` : plain;
    this.#shared.set(`${kind} ${origin}`, draft(kind, { name }, await spec()));
    return name;
  }

  /** What hyve.lock holds for a cluster, so that it goes on running the very same code. */
  async #pins({ driver, hooks }: SharedFields): Promise<Status["locked"]> {
    const remote = Object.values(hooks).flat().filter((entry) => "source" in entry);
    const targets = [driver && moduleTarget(driver), ...remote.map(workflowTarget)];
    const locking = await this.repository.sources.locking();
    const pins = targets.filter((target): target is Target => !!target).map(async (target) => {
      const { resolved, commit, sha256 } = await locking.find(target);
      return [target.key, { resolved, commit, sha256 }] as const;
    });
    return pins.length > 0 ? Object.fromEntries(await Promise.all(pins)) : undefined;
  }
}

function draft(kind: HyveKind, metadata: Draft["metadata"], spec: Draft["spec"]): Draft {
  if (isObjectName(metadata.name)) return { apiVersion: API_VERSION, kind, metadata, spec };
  throw new HyveError(`Kubernetes allows no object named "${metadata.name}"`, {
    hint: 'A name has only lower-case letters, digits, "-" and ".". Import never changes one.',
  });
}

function stem(path: string): string {
  return slug(path.slice(0, path.length - extname(path).length));
}

function slug(text: string): string {
  return text.toLowerCase().replace(/[^a-z\d]+/g, "-").slice(-200).replace(/^-|-$/g, "") || "file";
}
