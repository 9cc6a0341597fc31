import assert from "node:assert/strict";
import { identity, refOf } from "../../model/objects.ts";
import { Declared } from "../resources/declared.ts";
import { decideDeletion } from "./decide.ts";

const object = (kind, name, metadata = {}, rest = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace: "n", uid: `uid-${name}`, ...metadata },
  ...rest,
});
const annotated = (live, annotations) => ({ ...live, metadata: { ...live.metadata, annotations } });
const consenting = (live) => annotated(live, { "hyve.io/prune": "enabled" });
const disabled = (live) =>
  annotated(live, { ...live.metadata.annotations, "hyve.io/reconcile": "disabled" });
const ours = (live, rest = {}) => ({
  tracked: { ...refOf(live), uid: live.metadata.uid },
  live,
  ...rest,
});

const map = object("ConfigMap", "a");
const claim = object("PersistentVolumeClaim", "data");
const namespace = object("Namespace", "n", { namespace: undefined });
const widget = object("Widget", "w", {}, { apiVersion: "example.com/v1" });
const crd = object("CustomResourceDefinition", "widgets.example.com", { namespace: undefined }, {
  apiVersion: "apiextensions.k8s.io/v1",
  spec: { names: { kind: "Widget" } },
});
const pending = (live, found) => ({ tracked: { ...refOf(live), pending: true, found }, live });
const writtenBy = (manager) => object("ConfigMap", "a", { managedFields: [{ manager }] });

/** The action, or the reason to keep, of each candidate of each request. */
function decide(
  requests,
  { declares = [], unknown = false, inside, deleted = [], paused = [] } = {},
) {
  const declared = new Declared([
    { known: true, entry: { name: "other" }, objects: declares, uids: new Map() },
    ...unknown ? [{ known: false, entry: { name: "broken" } }] : [],
  ], new Map([["paused", paused]]));
  const contents = new Map(inside && [namespace, crd].map((it) => [identity(refOf(it)), inside]));
  return decideDeletion(
    requests.map((it) => ({ cause: "delete", confirmed: true, atomic: false, ...it })),
    { declared, contents, deleted, dependents: [], owners: new Map() },
  ).map((decisions) => decisions.map(({ action, reason }) => reason ?? action));
}

Deno.test("an object is deleted only if it is ours, unprotected, undeclared and asked for", () => {
  const upgrade = { cause: "upgrade", atomic: true };
  const table = [
    ["tracked and no longer declared", ours(map), {}, {}, "delete"],
    ["already deleted", { ...ours(map), live: undefined }, {}, {}, "gone"],
    [
      "an orphan, without strict",
      ours(map),
      { cause: "prune", confirmed: false },
      {},
      "unconfirmed",
    ],
    ["declared by another entry", ours(map), {}, { declares: [map] }, "declared"],
    ["while an entry is unknown", ours(map), {}, { unknown: true }, "unknown-entry"],
    [
      "by an upgrade, while one is unknown",
      ours(consenting(map)),
      upgrade,
      { unknown: true },
      "unknown-entry",
    ],
    [
      "made anew by someone",
      { ...ours(map), live: object("ConfigMap", "a", { uid: "2" }) },
      {},
      {},
      "replaced",
    ],
    [
      "made anew by its kind",
      { ...ours(map), live: object("ConfigMap", "a", { uid: "2" }), owned: true },
      upgrade,
      {},
      "delete",
    ],
    ["taken by another release", ours(map, { owned: false }), upgrade, {}, "foreign"],
    ["the same, with consent", ours(consenting(map), { owned: false }), upgrade, {}, "delete"],
    ["written just before a crash", pending(writtenBy("hyve")), {}, {}, "delete"],
    [
      "someone else's, found before a crash",
      pending(writtenBy("kubectl"), true),
      {},
      {},
      "unwritten",
    ],
    ["opted out", ours(annotated(map, { "hyve.io/prune": "disabled" })), {}, {}, "protected"],
    [
      "with Helm's keep",
      ours(annotated(map, { "helm.sh/resource-policy": "keep" })),
      {},
      {},
      "protected",
    ],
    ["disabled for an incident", ours(disabled(map)), {}, {}, "disabled"],
    [
      "the same, by an upgrade with consent",
      ours(disabled(consenting(map))),
      upgrade,
      {},
      "disabled",
    ],
    ["tracked by a paused entry", ours(map), {}, { paused: [refOf(map)] }, "declared"],
    ["kept by its kind", ours(map, { kept: true }), {}, {}, "protected"],
    ["a volume, on request", ours(claim), {}, {}, "delete"],
    ["a volume, by an upgrade", ours(claim), upgrade, {}, "volume"],
    ["the same, with consent", ours(consenting(claim)), upgrade, {}, "delete"],
  ];
  for (const [name, candidate, request, facts, expected] of table) {
    assert.deepEqual(decide([{ ...request, candidates: [candidate] }], facts), [[expected]], name);
  }
});

Deno.test("a Namespace or CRD is deleted only if nothing else would be lost with it", () => {
  const bookkeeping = [
    object("ServiceAccount", "default"),
    object("ConfigMap", "kube-root-ca.crt"),
    object("Event", "e"),
    object("Endpoints", "e"),
    object("Lease", "l", {}, { apiVersion: "coordination.k8s.io/v1" }),
    object("Pod", "p", { ownerReferences: [{ kind: "Job" }] }),
    object("Secret", "s", { deletionTimestamp: "2030-01-01T00:00:00Z" }),
  ];
  const table = [
    ["not inspected", namespace, {}, "uninspected"],
    ["empty", namespace, { inside: bookkeeping }, "delete"],
    ["with someone's volume", namespace, { inside: [claim] }, "occupied"],
    ["the same, with consent", consenting(namespace), { inside: [claim] }, "delete"],
    [
      "with what an upgrade deletes first",
      namespace,
      { inside: [map], deleted: [refOf(map)] },
      "delete",
    ],
    ["with a declared object", consenting(namespace), { inside: [], declares: [map] }, "needed"],
    [
      "with consent, and a disabled object",
      consenting(namespace),
      { inside: [disabled(map)] },
      "disabled",
    ],
    [
      "with a disabled object that has an owner",
      namespace,
      { inside: [disabled(bookkeeping[5])] },
      "disabled",
    ],
    ["with no object of its kind", crd, { inside: [] }, "delete"],
    ["with someone's object", crd, { inside: [widget] }, "occupied"],
    ["with a declared object", crd, { inside: [], declares: [widget] }, "needed"],
  ];
  for (const [name, container, facts, expected] of table) {
    assert.deepEqual(decide([{ candidates: [ours(container)] }], facts), [[expected]], name);
  }

  const withReplaced = (container) =>
    decide([{ candidates: [ours(container), ours(map, { owned: false })] }], { inside: [map] });
  assert.deepEqual(withReplaced(namespace), [["occupied", "foreign"]]);
  assert.deepEqual(withReplaced(consenting(namespace)), [["delete", "foreign"]]);
});

Deno.test("what stays in one request keeps its container in another", () => {
  const record = object("Secret", "record");
  const release = (...objects) => ({
    atomic: true,
    candidates: objects.map((it) => ours(it)),
    incidental: [refOf(record)],
  });
  const container = { candidates: [ours(namespace)] };
  const inside = [map, record];
  assert.deepEqual(decide([release(map), container], { inside }), [["delete"], ["delete"]]);
  assert.deepEqual(decide([{ ...release(map), confirmed: false }, container], { inside }), [
    ["unconfirmed"],
    ["occupied"],
  ]);
  // The CRD is occupied, which blocks its release, whose objects then occupy the Namespace.
  assert.deepEqual(decide([release(map, crd), container], { inside: [widget] }), [
    ["blocked", "occupied"],
    ["occupied"],
  ]);
});
