import { Cron } from "croner";
import type { ResourceEntry } from "../model/cluster.ts";
import { type KindSchemas, templateDocumentSchema } from "../model/cluster_schema.ts";
import { HyveError } from "../model/errors.ts";
import { checkSharedSpec, type SharedFields, sharedFields } from "./cluster.ts";
import { checkKind, type Document, type Warn } from "./document.ts";
import { compose, isComposed } from "./profiles/compose.ts";
import type { Profiles } from "./profiles/profile.ts";
import { writtenSpec } from "./profiles/written.ts";

export interface Template extends SharedFields {
  name: string;
  description: string;
  profiles: string[];
  resources: ResourceEntry[];
  /** Set if references may need them. */
  labels?: Record<string, string>;
  schedule?: string;
  lockParams: boolean;
  /** Its `spec` as data that can be written again: no default is filled in, nothing converted. */
  written: Record<string, unknown>;
  origin: string;
}

export function readTemplate(
  document: Document,
  kinds: KindSchemas,
  profiles: Profiles,
  warn?: Warn,
): Template {
  checkKind(document, ["Template"]);
  const parsed = document.check(templateDocumentSchema);
  const composed = compose(document, kinds, profiles, { template: true });
  checkSharedSpec(document);
  checkSchedule(document);
  composed.finish(warn);

  const { metadata, spec } = parsed!;
  return {
    name: metadata.name,
    description: spec.description || metadata.description || "",
    ...sharedFields(spec),
    profiles: composed.profiles,
    resources: composed.entries.map(({ entry }) => entry),
    ...(isComposed(document) && { labels: metadata.labels }),
    ...(spec.schedule && { schedule: spec.schedule }),
    lockParams: spec.lockParams ?? false,
    written: writtenSpec(document, templateDocumentSchema, kinds),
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
