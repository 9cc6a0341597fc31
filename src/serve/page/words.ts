import type { VNode } from "preact";
import { h } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ClusterView, ExecutionView } from "../http/schemas.ts";
import { tags } from "./dom.ts";

const { span, time } = tags;

export type State = ClusterView["state"];

/** Worst first. */
export const STATES: Record<State, string> = {
  failed: "failed",
  drifted: "drifted",
  orphaned: "orphaned",
  waiting: "waiting",
  skipped: "skipped",
  "in-sync": "in sync",
};

const TRIGGERS: Record<ExecutionView["trigger"], string> = {
  start: "at start",
  interval: "on the interval",
  change: "files changed",
  retry: "retry",
  revisit: "revisit",
  request: "on request",
};

export function describeRun({ dryRun, clusters = [], trigger }: ExecutionView): string {
  const which = clusters.length > 1 ? plural(clusters.length, "cluster") : clusters[0];
  return `${dryRun ? "Check" : "Reconcile"}${which ? ` ${which}` : ""} · ${TRIGGERS[trigger]}`;
}

/** A state is always a shape and a word as well as a colour. */
export function badge(state: State, label: string = STATES[state], title?: string): VNode {
  return span({ class: `badge ${state}`, title }, label);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  if (ms < 59_500) return `${ms < 9950 ? Number((ms / 1000).toFixed(1)) : Math.round(ms / 1000)} s`;
  if (ms < 3_570_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000
    ? `${Number((ms / 3_600_000).toFixed(1))} h`
    : `${Math.round(ms / 86_400_000)} days`;
}

export function clock(at: string): string {
  return new Date(at).toLocaleTimeString([], { hourCycle: "h23" });
}

/** `12 s ago` or `in 5 min`, kept up to date. */
export function when(at: string): VNode {
  return h(RelativeTime, { at }) as VNode;
}

/** The same for what is still to come: when late, it is due `now`. */
export function due(at: string): VNode {
  return h(RelativeTime, { at, earliest: 0 }) as VNode;
}

function RelativeTime({ at, earliest = -Infinity }: { at: string; earliest?: number }): VNode {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(earliest, Math.round((Date.parse(at) - Date.now()) / 1000));
  const distance = duration(Math.abs(seconds) * 1000);
  const text = Math.abs(seconds) < 2 ? "now" : seconds > 0 ? `in ${distance}` : `${distance} ago`;
  return time({ dateTime: at, title: new Date(at).toLocaleString() }, text);
}
