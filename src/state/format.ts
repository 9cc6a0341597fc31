import { Document } from "../input/document.ts";
import { formatYaml } from "../input/yaml/format.ts";
import { refuseLaterVersion } from "../input/version.ts";
import {
  type AppliedResource,
  type ClusterState,
  STATE_VERSION,
  stateSchema,
  versionNeeded,
} from "../model/state.ts";

const HEADER = "# Written by Hyve. Commit this file; do not edit it.\n";
/** Takes the place of a state that is in git. Its version makes releases without that store refuse. */
export const MOVED_STATE = `${HEADER}version: 2\nmovedTo: git\n`;
/** Under a resource's name, this puts each tracked object on one line. */
const OBJECT_LEVEL = 3;

/** A state is saved after every applied resource, and all but one of its entries are as before. */
const written = new WeakMap<AppliedResource, { name: string; text: string }>();

export function parseState(text: string, origin: string): ClusterState {
  const document = new Document(text, origin);
  if (!document.root) {
    const hint = "Restore it from git. Remove it only if Hyve may forget what the cluster holds.";
    document.fail([], "The state file is empty", hint);
  }
  if (document.text(["movedTo"]) !== undefined) {
    const hint = `Set "state.backend: git" in hyve.yaml, or run "hyve state migrate".`;
    document.fail(["movedTo"], "The state has been moved to git", hint);
    document.finish();
  }
  refuseLaterVersion(document, STATE_VERSION);
  return document.parse(stateSchema);
}

export function isMovedState(text: string): boolean {
  return /^movedTo: git\r?$/m.test(text) && !/^driverOutputs:/m.test(text);
}

export function formatState(state: ClusterState): string {
  const { appliedResources, ...fields } = state;
  const head = inOrder({ ...fields, version: versionNeeded(state) }, stateSchema.shape);
  const entries = Object.entries(appliedResources).map(formatResource).join("");
  return `${HEADER}${formatYaml(head)}appliedResources:${entries ? `\n${entries}` : " {}\n"}`;
}

function formatResource([name, resource]: [string, AppliedResource]): string {
  const known = written.get(resource);
  if (known?.name === name) return known.text;
  const { objects, ...fields } = resource;
  const { shape } = stateSchema.shape.appliedResources.unwrap().valueType;
  const objectShape = shape.objects.unwrap().element.shape;
  const ordered = {
    ...inOrder(fields, shape),
    objects: objects.map((object) => inOrder(object, objectShape)),
  };
  const text = formatYaml({ [name]: ordered }, OBJECT_LEVEL).replace(/(?<=^|\n)(?=[^\n])/g, "  ");
  written.set(resource, { name, text });
  return text;
}

/** Keys in the schema's order, as a load gives them, so that equal states give equal bytes. */
function inOrder(fields: Record<string, unknown>, shape: object): Record<string, unknown> {
  const ordered: Record<string, unknown> = {};
  for (const key in shape) if (fields[key] !== undefined) ordered[key] = fields[key];
  return { ...ordered, ...fields };
}
