import assert from "node:assert/strict";
import * as fc from "fast-check";
import {
  afterChange,
  afterRun,
  backOff,
  dueWork,
  type Ending,
  EVERYTHING,
  newSchedule,
  nextRunAt,
  type Selection,
  selects,
  union,
} from "./schedule.ts";

interface Story {
  /** All times are in seconds. */
  interval: number;
  until: number;
  /** Each cluster's endings in turn; the last repeats. */
  clusters: Record<string, Ending[]>;
  changes?: number[];
}

/** The runs of a story, which take no time, as `SECOND TRIGGER CLUSTERS`. */
function runs({ interval, until, clusters, changes = [] }: Story): string[] {
  const told: string[] = [];
  const visits = new Map<string, number>();
  let schedule = newSchedule(interval * 1000);
  for (let second = 0; second <= until; second++) {
    if (changes.includes(second)) schedule = afterChange(schedule, second * 1000);
    const work = dueWork(schedule, second * 1000);
    if (!work) continue;
    const endings = new Map<string, Ending>();
    for (const [name, script] of Object.entries(clusters)) {
      if (!selects(work.selection, name)) continue;
      const visit = visits.get(name) ?? 0;
      visits.set(name, visit + 1);
      endings.set(name, script[visit] ?? script.at(-1)!);
    }
    schedule = afterRun(schedule, work.selection, endings, second * 1000);
    told.push(`${second} ${work.trigger} ${[...endings.keys()].join()}`);
  }
  return told;
}

const STORIES: Record<string, [Story, string[]]> = {
  "a settled fleet runs at the start and on the interval": [
    { interval: 300, until: 700, clusters: { a: ["settled"], b: ["settled"] } },
    ["0 start a,b", "300 interval a,b", "600 interval a,b"],
  ],
  "a failing cluster is tried less and less often, and holds back no other": [
    { interval: 300, until: 600, clusters: { a: ["failed"], b: ["settled"] } },
    ["0 start a,b", "30 retry a", "90 retry a", "210 retry a", "300 interval b", "450 retry a"]
      .concat("600 interval b"),
  ],
  "a short interval does not hurry a failing cluster": [
    { interval: 1, until: 4, clusters: { a: ["failed"], b: ["settled"] } },
    ["0 start a,b", "1 interval a,b", "2 interval b", "3 interval a,b", "4 interval b"],
  ],
  "a success ends the back-off": [
    { interval: 300, until: 340, clusters: { a: ["failed", "failed", "settled", "failed"] } },
    ["0 start a", "30 retry a", "90 retry a", "300 interval a", "330 retry a"],
  ],
  "a busy cluster is revisited soon, with those that wait for it": [
    {
      interval: 300,
      until: 300,
      clusters: {
        a: ["busy", "busy", "settled"],
        b: ["blocked", "blocked", "settled"],
        c: ["settled"],
      },
    },
    ["0 start a,b,c", "10 revisit a,b", "20 revisit a,b", "300 interval a,b,c"],
  ],
  "a cluster that waits for a paused one causes no run": [
    { interval: 300, until: 300, clusters: { a: ["settled"], b: ["blocked"] } },
    ["0 start a,b", "300 interval a,b"],
  ],
  "a burst of changes makes one run, after two seconds of quiet, and restarts the interval": [
    { interval: 300, until: 320, clusters: { a: ["settled"] }, changes: [10, 11, 12] },
    ["0 start a", "14 change a", "314 interval a"],
  ],
  "the interval too waits for quiet": [
    { interval: 10, until: 15, clusters: { a: ["settled"] }, changes: [9, 10] },
    ["0 start a", "12 change a"],
  ],
  "a change overrides a back-off": [
    { interval: 300, until: 20, clusters: { a: ["failed"] }, changes: [5] },
    ["0 start a", "7 change a"],
  ],
  "files that never rest hold a run off for a minute at most": [
    {
      interval: 300,
      until: 70,
      clusters: { a: ["settled"] },
      changes: [...Array(70).keys()].slice(1),
    },
    ["0 start a", "61 change a"],
  ],
};

for (const [name, [story, expected]] of Object.entries(STORIES)) {
  Deno.test(name, () => assert.deepEqual(runs(story), expected));
}

Deno.test("back-off stops growing at half an hour, or at the interval if that is longer", () => {
  assert.equal(backOff(7, 300_000), 1_800_000);
  assert.equal(backOff(5000, 1000), 1_800_000);
  assert.equal(backOff(20, 7_200_000), 7_200_000);
});

Deno.test("a failing cluster that is gone is not retried for ever", () => {
  const failing = afterRun(newSchedule(300_000), EVERYTHING, new Map([["a", "failed"]]), 0);
  assert.equal(nextRunAt(afterRun(failing, { names: ["a"] }, new Map(), 30_000)), 300_000);
});

Deno.test("merged selections select what either did, and nothing else", () => {
  const names = ["a", "b", "c"];
  const selection: fc.Arbitrary<Selection> = fc.oneof(
    fc.subarray(names).map((names) => ({ names })),
    fc.subarray(names).map((except) => ({ except })),
  );
  fc.assert(
    fc.property(selection, selection, fc.constantFrom(...names), (x, y, name) => {
      assert.equal(selects(union(x, y), name), selects(x, name) || selects(y, name));
    }),
    { seed: 1 },
  );
});
