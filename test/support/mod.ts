/**
 * The harness of the end-to-end tests. Run them with `deno task test [PATH...] [--filter TEXT]`.
 *
 * ```ts
 * Deno.test("a second run writes nothing", async () => {
 *   await using box = await sandbox();
 *   await box.write({ "web.yaml": configMap("web", { colour: "red" }) });
 *   await box.cluster("dev", { resources: [{ name: "web", source: "./web.yaml" }] });
 *   await box.ok(["reconcile"]);
 *   assert.equal((await box.get("configmap", "web")).data.colour, "red");
 *
 *   const files = await box.snapshot();
 *   assert.deepEqual(await box.writesDuring(() => box.ok(["reconcile"])), []);
 *   assert.deepEqual(await box.snapshot(), files);
 * });
 * ```
 *
 * - `sandbox()` (sandbox.ts) is a user's machine: HOME, HYVE_HOME, TMPDIR, a repository and a clean
 *   environment. Its files and processes are in workspace.ts. `hyve` is the executable `HYVE_BIN`.
 * - A sandbox that needs a cluster gets its own user and default namespace on the control plane
 *   that all tests share. Give cluster-scoped objects and further namespaces a `unique()` name, and
 *   confine webhooks to your namespace. A test that would disturb others takes a private plane:
 *   `await using plane = await startPlane(); await using box = await sandbox({ plane });`
 * - `fakeCloud(box)` (fake_cloud.ts) is a shell module whose clusters are files.
 * - `faultProxy(box)` (fault_proxy.ts) fails chosen requests to the API server, Helm's included.
 * - `needs("zsh").test` (needs.ts) replaces `Deno.test` where a test runs a program other than
 *   kubectl, Helm and those of every Unix. Without the program, the test is skipped by name.
 */
export { type FakeCloud, fakeCloud } from "./fake_cloud.ts";
export { configMap, eventually, freePort, PROJECT, unique, widgetCrd } from "./helpers.ts";
export { needs, type Tests, withGit } from "./needs.ts";
export { type ApiRequest, type Plane, planeOfThisFile, sharedPlane, startPlane } from "./plane.ts";
export type { Json, Result, Running, RunOptions } from "./process.ts";
export { type Sandbox, sandbox } from "./sandbox.ts";
