import { Document } from "../../input/document.ts";
import { refuseLaterVersion } from "../../input/version.ts";
import { HyveError } from "../../model/errors.ts";
import { canonicalJson } from "../../model/hash.ts";
import { type ClusterState, STATE_VERSION, stateSchema, versionNeeded } from "../../model/state.ts";
import type { StateBackend } from "../../state/handle.ts";
import type { LiveObject } from "../objects/live_object.ts";
import { keyOf } from "../objects/names.ts";
import { type CustomObject, ownStatusSchema, type Status } from "../objects/schemas.ts";

/** The state port for one object's cycle. It may read its neighbours' states, and write its own. */
export function statusBackend(
  own: LiveObject,
  neighbours: ReadonlyMap<string, CustomObject>,
): StateBackend {
  const ownName = own.object.metadata.name;
  let lastKnown = canonicalJson(split(own.object.status).state);
  return {
    names: () => Promise.try(() => [...neighbours.values()].filter(hasState).map(nameOf)),
    load: (name) =>
      Promise.try(() => {
        const object = name === ownName ? own.object : neighbours.get(name);
        return object && stateOf(object);
      }),
    async save(name, state) {
      if (name !== ownName) throw new Error(`The cycle of ${ownName} tried to save ${name}`);
      const next = { ...state, version: versionNeeded(state) };
      await own.editStatus((status) => {
        const stored = split(status);
        // The stored state is already the next one if the reply to our own write was lost.
        if (![lastKnown, canonicalJson(next)].includes(canonicalJson(stored.state))) {
          throw new HyveError("Someone else has changed the state in the status", {
            hint: "Nothing was overwritten. The next cycle starts from what is stored now.",
          });
        }
        return { ...next, ...stored.ours };
      });
      lastKnown = canonicalJson(split(own.object.status).state);
    },
    async archive() {
      const { metadata, spec, status } = own.object;
      // A copy would go with an object that is on its way out.
      if (!status?.driverOutputs || metadata.deletionTimestamp || spec?.delete) return undefined;
      await own.editStatus((status) => ({ ...status, archived: split(status).state }));
      return "status.archived";
    },
    // The status goes with its object.
    remove: () => Promise.resolve(),
    // The Lease excludes other replicas, and the queue other cycles of this object.
    lock: () => Promise.resolve(new AsyncDisposableStack()),
  };
}

export function hasState({ status }: CustomObject): boolean {
  return Object.keys(split(status).state).length > 0;
}

function stateOf(object: CustomObject): ClusterState | undefined {
  if (!hasState(object)) return undefined;
  const document = Document.fromValue(split(object.status).state, `The status of ${keyOf(object)}`);
  refuseLaterVersion(document, STATE_VERSION);
  return document.parse(stateSchema);
}

function nameOf({ metadata }: CustomObject): string {
  return metadata.name;
}

function split(status: Status = {}): { ours: Status; state: Record<string, unknown> } {
  const part = (ours: boolean): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(status).filter(([key]) => key in ownStatusSchema.shape === ours),
    );
  return { ours: part(true), state: part(false) };
}
