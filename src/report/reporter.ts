import type { Event, Listener, Reporter } from "./events.ts";
import { Redactor } from "./redact.ts";

/** Stamps and redacts each event once, then hands it to every listener. */
export function createReporter(...listeners: Listener[]): Reporter {
  const redactor = new Redactor();
  return {
    conceal: (value) => redactor.conceal(value),
    emit(body): void {
      const heading = { v: 1, time: new Date().toISOString(), type: body.type } as const;
      const event: Event = { ...heading, ...redactor.redact(body) };
      for (const listener of listeners) listener(event);
    },
  };
}
