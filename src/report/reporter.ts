import { type Mode, renderHint } from "../model/hints.ts";
import type { Event, EventBody, Listener, Reporter } from "./events.ts";
import { Redactor } from "./redact.ts";

/** Stamps, words and redacts each event once, then hands it to every listener. */
export function createReporter(...listeners: Listener[]): Reporter {
  return reporterFor("local", listeners);
}

/** The same, with hints worded for someone who has only kubectl. */
export function createClusterModeReporter(...listeners: Listener[]): Reporter {
  return reporterFor("cluster", listeners);
}

function reporterFor(mode: Mode, listeners: readonly Listener[]): Reporter {
  const redactor = new Redactor();
  return {
    conceal: (value) => redactor.conceal(value),
    emit(body): void {
      const heading = { v: 1, time: new Date().toISOString(), type: body.type } as const;
      const event: Event = { ...heading, ...redactor.redact(worded(body, mode)) };
      for (const listener of listeners) listener(event);
    },
  };
}

function worded(event: EventBody, mode: Mode): EventBody<string> {
  switch (event.type) {
    case "notice":
      return { ...event, message: renderHint(event.message, mode) };
    case "resource.orphaned":
      return { ...event, hint: renderHint(event.hint, mode) };
    case "warning":
    case "error":
      return { ...event, hint: event.hint && renderHint(event.hint, mode) };
    default:
      return event;
  }
}
