// The controller's store is tested with these in test/controller, which has a plane for it.
import { stateStore } from "../../src/state/handle.ts";
import { configuredBackend } from "../../src/state/location.ts";
import { type Sandbox, sandbox, withGit } from "../support/mod.ts";
import { stateContract, type Subject } from "./contract.ts";
import { storeOptions, team } from "./team.ts";

function subject(box: Sandbox, backend: string): Subject {
  return { run: () => Promise.resolve(stateStore(configuredBackend(storeOptions(box, backend)))) };
}

Deno.test("the files store keeps the contract", async (t) => {
  await using box = await sandbox();
  await stateContract(t, subject(box, "files"));
});

withGit.test("the git store keeps the contract", async (t) => {
  await using box = await sandbox();
  await (await team(box)).commit();
  await stateContract(t, subject(box, "git"));
});
