import { Cron } from "croner";
import type { ResourceEntry } from "../model/cluster.ts";
import { type KindSchemas, templateDocumentSchema, withEntries } from "../model/cluster_schema.ts";
import { HyveError } from "../model/errors.ts";
import { checkKind, checkSharedSpec, type SharedFields, sharedFields } from "./cluster.ts";
import type { Document, Warn } from "./document.ts";
import { readEntries } from "./entries.ts";

export interface Template extends SharedFields {
  name: string;
  description: string;
  resources: ResourceEntry[];
  schedule?: string;
  lockParams: boolean;
  /** Its `spec` as data that can be written again: no default is filled in, nothing converted. */
  written: Record<string, unknown>;
  origin: string;
}

export function readTemplate(document: Document, kinds: KindSchemas, warn?: Warn): Template {
  checkKind(document, ["Template"]);
  const parsed = document.check(templateDocumentSchema);
  const resources = readEntries(document, kinds);
  checkSharedSpec(document);
  checkSchedule(document);
  document.finish(warn);

  const { metadata, spec } = parsed!;
  const written = document.input(withEntries(templateDocumentSchema, kinds).shape.spec, ["spec"]);
  return {
    name: metadata.name,
    description: spec.description || metadata.description || "",
    ...sharedFields(spec),
    resources,
    ...(spec.schedule && { schedule: spec.schedule }),
    lockParams: spec.lockParams ?? false,
    written: written as Record<string, unknown>,
    origin: document.origin,
  };
}

/** The next time, after `now` and in local time, of five cron fields. */
export function nextTime(schedule: string, now: Date = new Date()): Date {
  let reason = "it needs five fields";
  try {
    if (schedule.trim().split(/\s+/).length === 5) {
      const next = new Cron(schedule.trim()).nextRun(now);
      if (next) return next;
      reason = "that time never comes";
    }
  } catch (error) {
    reason = (error as Error).message.replace(/^\w+: /, "");
  }
  throw new HyveError(`Cannot use the schedule ${JSON.stringify(schedule)}: ${reason}`, {
    hint: 'Write minute, hour, day, month and weekday: "0 18 * * 5" is Friday at 18:00.',
  });
}

function checkSchedule(document: Document): void {
  const path = ["spec", "schedule"];
  const schedule = document.has(path) && document.text(path);
  try {
    if (schedule) nextTime(schedule);
  } catch (error) {
    const { message, hint } = (error as HyveError).problem;
    document.fail(path, message, hint);
  }
}
