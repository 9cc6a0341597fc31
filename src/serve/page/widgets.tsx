// The small parts that several panels share.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ProblemView, ResourceView } from "../http/schemas.ts";
import { duration, plural, type State, STATES } from "./words.ts";

/** A state is always a shape and a word as well as a colour. */
export function Badge(
  { state, label, title }: { state: State; label?: string; title?: string },
): VNode {
  return <span class={`badge ${state}`} title={title}>{label ?? STATES[state]}</span>;
}

/** A resource that is ready needs no badge. */
export function HealthBadge({ health }: Pick<ResourceView, "health">): VNode | null {
  if (!health || health.state === "ready") return null;
  const state = health.state === "failing" ? "failed" : "waiting";
  return <Badge state={state} label={health.state} title={health.reason} />;
}

/** `12 s ago` or `in 5 min`, kept up to date. What is `due` and late reads `now`. */
export function RelativeTime({ at, due }: { at: string; due?: boolean }): VNode {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(due ? 0 : -Infinity, Math.round((Date.parse(at) - Date.now()) / 1000));
  const distance = duration(Math.abs(seconds) * 1000);
  const text = Math.abs(seconds) < 2 ? "now" : seconds > 0 ? `in ${distance}` : `${distance} ago`;
  return <time dateTime={at} title={new Date(at).toLocaleString()}>{text}</time>;
}

interface RunButtonsProps {
  /** Without one, the buttons are for all clusters. */
  cluster?: string;
  reportsOnly: boolean;
  onRun(dryRun: boolean, cluster?: string): void;
}

export function RunButtons({ cluster, reportsOnly, onRun }: RunButtonsProps): VNode {
  return (
    <div class="buttons">
      <button
        type="button"
        title="Look for drift and change nothing"
        onClick={() => onRun(true, cluster)}
      >
        {cluster ? "Check" : "Check all"}
      </button>
      <button
        type="button"
        class="primary"
        disabled={reportsOnly}
        title={reportsOnly ? "The server was started with --dry-run" : "Apply the definitions now"}
        onClick={() => onRun(false, cluster)}
      >
        {cluster ? "Reconcile" : "Reconcile all"}
      </button>
    </div>
  );
}

/** Errors in full; warnings folded away. */
export function Problems({ problems }: { problems: ProblemView[] }): VNode | null {
  if (problems.length === 0) return null;
  const { error = [], warning = [] } = Object.groupBy(problems, ({ severity }) => severity);
  return (
    <div class="problems">
      {error.map(({ text }) => <pre key={text} class="problem error" role="alert">{text}</pre>)}
      {warning.length > 0 && (
        <details class="problem warning">
          <summary>{plural(warning.length, "warning")}</summary>
          {warning.map(({ text }) => <pre key={text}>{text}</pre>)}
        </details>
      )}
    </div>
  );
}
