import { HyveError } from "../model/errors.ts";
import type { Holding } from "../model/state.ts";
import type { ObjectRef } from "../plugin/mod.ts";
import { callKind, timeoutOf, writerFor } from "./context.ts";
import type { Link } from "./link.ts";

/** What is to be deleted of one resource. */
export interface Removal {
  name: string;
  /** Each removed by its kind, from its receipt alone. */
  managed: Holding[];
  /** In the order of deletion. */
  objects: (ObjectRef & { uid: string })[];
}

export async function removeHoldings(
  { name, managed, objects }: Removal,
  link: Link,
): Promise<void> {
  const { site } = link;
  const { registry, signal } = site.run.planner;
  const timeoutMs = site.cluster.resources.find((entry) => entry.name === name)?.timeoutMs;
  const subject = { name, ignore: [], timeoutMs };
  for (const { kind: key = "", receipt = null } of managed) {
    const kind = registry.kinds.get(key);
    if (kind?.type !== "managed") {
      throw new HyveError(`The kind "${key}" is no longer a managed kind, so it stays tracked`, {
        hint: "Put back the version of the plugin that applied it until the resource is removed.",
      });
    }
    await callKind(
      "remove",
      subject,
      kind,
      site,
      (called) => kind.definition.remove(structuredClone(receipt), writerFor(called, link)),
    );
  }
  for (const object of objects) {
    signal.throwIfAborted();
    await (await link.writer()).delete(object, timeoutOf(subject, site));
  }
}
