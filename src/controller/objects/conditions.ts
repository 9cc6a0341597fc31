import type { Condition, Status } from "./schemas.ts";

const LONGEST_MESSAGE = 4000;

export interface ConditionUpdate {
  isTrue: boolean;
  reason: string;
  message: string;
  generation: number | undefined;
}

export function conditionOf(status: Status | undefined, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

/** The same update gives an equal status, so a quiet cycle writes nothing. */
export function withCondition(status: Status, type: string, update: ConditionUpdate): Status {
  const old = conditionOf(status, type);
  const value = update.isTrue ? "True" : "False";
  const condition: Condition = {
    type,
    status: value,
    reason: update.reason,
    message: shorten(update.message, LONGEST_MESSAGE),
    observedGeneration: update.generation,
    lastTransitionTime: old?.status === value ? old.lastTransitionTime : timestamp(),
  };
  const others = status.conditions ?? [];
  const conditions = old
    ? others.map((one) => one === old ? condition : one)
    : [...others, condition];
  return { ...status, conditions };
}

/** Keeps both ends, since a message begins with its cause and ends with what to do. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length / 2 - 2)} … ${text.slice(1 - length / 2)}`.toWellFormed();
}

export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+Z$/, "Z");
}
