import assert from "node:assert/strict";
import { CONTAINER } from "./job.ts";
import { type Pod, podState } from "./pod.ts";

type State = NonNullable<Pod["status"]["containerStatuses"]>[number]["state"];

Deno.test("an injected sidecar's state is not taken for the script's", () => {
  const running = { running: {} };
  const killed = { terminated: { exitCode: 137, reason: "OOMKilled" } };
  const cases: [sidecar: State, script: State, expected: RegExp][] = [
    [running, killed, /^ended .*out of memory/],
    [killed, running, /^running/],
    [running, { waiting: { reason: "ErrImagePull" } }, /^unstartable .*image tools /],
  ];
  for (const [sidecar, script, expected] of cases) {
    const state = podState({
      metadata: { name: "dev-create" },
      spec: { containers: [{ name: "istio", image: "mesh" }, { name: CONTAINER, image: "tools" }] },
      status: {
        containerStatuses: [{ name: "istio", state: sidecar }, { name: CONTAINER, state: script }],
      },
    }, "create");
    assert.match(`${state.phase} ${"failure" in state ? state.failure.message : ""}`, expected);
  }
});
