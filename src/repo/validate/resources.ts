import type { Document } from "../../input/document.ts";
import { readEntries } from "../../input/entries.ts";
import { checkIgnoreRules } from "../../kube/apply/ignore_check.ts";
import { explain, problemsOf } from "../../model/errors.ts";
import type { ClusterFacts } from "../../plugin/mod.ts";
import { temporaryDirectory } from "../../system/files.ts";
import type { Repository } from "../repository.ts";
import type { Findings } from "./findings.ts";
import { offlineReader, OutOfReach } from "./offline_reader.ts";

export interface Owner {
  noun: "cluster" | "template";
  document: Document;
}

/** Has each entry's own kind resolve it, as far as that goes offline. */
export async function checkResources(
  repository: Repository,
  { noun, document }: Owner,
  findings: Findings,
): Promise<void> {
  const entries = readEntries(document, repository.registry.kinds).filter((it) => !it.delete);
  if (entries.length === 0) return;
  await using scratch = await temporaryDirectory();
  const cluster = factsOf(document);
  for (const entry of entries) {
    repository.signal.throwIfAborted();
    const subject = `Resource "${entry.name}" of ${noun} "${cluster.name}"`;
    const report = (error: unknown): void => {
      if (error instanceof OutOfReach) {
        // docs/repository.md says how far the built-in kinds are checked.
        const message = `${subject} was not checked: ${error.message}`;
        if (!builtIn) findings.add("warning", { message, location: entry.location });
        return;
      }
      for (const problem of problemsOf(explain(subject, error))) {
        // A cluster that is made from the template may well supply the variable.
        const isExpected = noun === "template" && problem.code === "variable-not-set";
        const severity = isExpected ? "warning" : "error";
        findings.add(severity, { ...problem, location: problem.location ?? entry.location });
      }
    };
    const kind = repository.registry.kinds.get(entry.kind)!;
    const builtIn = repository.registry.plugins.get(kind.plugin) === "built-in";
    let stopped = false;
    const reader = offlineReader(repository, {
      entry,
      cluster,
      scratch: scratch.path,
      warn: (message) =>
        findings.add("warning", { message: `${subject}: ${message}`, location: entry.location }),
      onStop: () => stopped = true,
      fault(error) {
        // Another plugin might make false faults of the blank that stands in.
        if (!builtIn) throw error;
        report(error);
      },
    });
    try {
      if (kind.type === "object") {
        const rendered = await kind.definition.render(entry.spec, reader);
        checkIgnoreRules(entry, Array.isArray(rendered) ? rendered : rendered.objects);
      } else if (builtIn) {
        // Another plugin's plan may ask its provider directly, where no reader can stop it.
        await kind.definition.plan(entry.spec, reader, undefined);
      }
    } catch (error) {
      report(stopped && !builtIn ? new OutOfReach() : error);
    }
  }
}

function factsOf(document: Document): ClusterFacts {
  const params = document.keys(["spec", "params"])
    .map((key) => [key, document.text(["spec", "params", key]) ?? ""]);
  return {
    name: document.text(["metadata", "name"]) ?? document.origin,
    region: document.text(["spec", "region"]) || document.text(["metadata", "region"]) || "",
    params: Object.fromEntries(params),
  };
}
