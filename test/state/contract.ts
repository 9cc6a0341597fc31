// What the engine relies on in every store.
import assert from "node:assert/strict";
import { type ClusterState, emptyState } from "../../src/model/state.ts";
import type { StateHandle, StateStore } from "../../src/reconcile/ports.ts";

export interface Subject {
  /** The store as a new run on this cluster would get it. */
  run(cluster: string): Promise<StateStore>;
  /** Removes the cluster's definition, which the engine does before it removes the state. */
  forget?(cluster: string): Promise<unknown>;
}

const FULL: ClusterState = {
  version: 1,
  lastStatus: "ACTIVE",
  driverOutputs: { HYVE_ID: "007", HYVE_NOTE: 'é: "1.10" #\n\nx\n' },
  owedHooks: ["afterCreate"],
  appliedResources: {
    web: {
      kind: "record",
      sourceSHA256: "1",
      receipt: { host: ["a", 1] },
      objects: [{ apiVersion: "v1", kind: "ConfigMap", namespace: "n", name: "web", uid: "u" }],
    },
  },
};

const withId = (HYVE_ID: string) => (state: ClusterState): ClusterState => ({
  ...state,
  driverOutputs: { HYVE_ID },
});

export async function stateContract(t: Deno.TestContext, { run, forget }: Subject): Promise<void> {
  const open = async (name: string): Promise<StateHandle> => await (await run(name)).open(name);
  const stored = async (name: string): Promise<ClusterState> => await (await run(name)).load(name);
  const idOf = async (name: string) => (await stored(name)).driverOutputs.HYVE_ID;

  await t.step("a cluster has its fallback until something is saved", async () => {
    {
      await using state = await (await run("new")).open("new", FULL);
      assert.deepEqual(state.current, FULL);
      await state.claim();
      await state.flush();
    }
    assert.deepEqual(await (await run("new")).names(), []);
    assert.deepEqual(await stored("new"), emptyState());
  });

  await t.step("an update is stored whole when it settles, and a deferred one later", async () => {
    await using state = await open("dev");
    await state.update(() => FULL);
    assert.deepEqual(await stored("dev"), FULL);
    assert.deepEqual(await (await run("dev")).names(), ["dev"]);
    assert.ok(await state.archive());
    await state.update(withId("deferred"), { defer: true });
    assert.equal(await idOf("dev"), "007");
    await state.flush();
    assert.equal(await idOf("dev"), "deferred");
    await Promise.all(["1", "2", "3"].map((id) => state.update(withId(id))));
    assert.equal(await idOf("dev"), "3");
    assert.equal(state.lost.aborted, false);
  });

  await t.step("of two runs that overlap, only one writes", async () => {
    {
      await using first = await open("dev");
      const second = await open("dev").catch(() => undefined);
      await first.update(withId("first"));
      await assert.rejects(async () => {
        await using late = second ?? await open("dev");
        await late.update(withId("second"));
      });
    }
    assert.equal(await idOf("dev"), "first");
  });

  await t.step("a handle that is closed writes nothing, and the next run can", async () => {
    const closed = await open("dev");
    await closed[Symbol.asyncDispose]();
    await assert.rejects(closed.claim());
    await assert.rejects(closed.update(withId("closed")));
    await using next = await open("dev");
    await next.update(withId("next"));
    assert.equal(await idOf("dev"), "next");
  });

  await t.step("a removed state is gone, and its neighbour stays", async () => {
    {
      await using dev = await open("dev");
      await using other = await open("x.lock");
      await other.update(withId("other"));
      await forget?.("dev");
      await dev.remove();
      await dev.remove();
    }
    const store = await run("x.lock");
    assert.deepEqual(await store.names(), ["x.lock"]);
    assert.deepEqual(await store.load("dev"), emptyState());
  });
}
