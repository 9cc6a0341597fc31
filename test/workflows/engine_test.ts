import assert from "node:assert/strict";
import { sandbox } from "../support/mod.ts";
import { note, notes, oneJob, writeWorkflow } from "./support.ts";

const RUN = ["workflow", "run", "w"];

Deno.test("jobs run in dependency order, a skipped one counts as done, a failure ends all", async () => {
  await using box = await sandbox();
  await writeWorkflow(box, {
    env: { ON: "true" },
    triggers: [{ type: "manual" }],
    jobs: [
      { name: "deploy", dependsOn: ["build", "lint"], steps: [note("deploy")] },
      { name: "lint", if: "${UNSET}", steps: [note("lint")] },
      {
        name: "build",
        if: "${ON}",
        steps: [
          { ...note("never"), if: false },
          { command: "exit 2", continueOnError: true },
          { script: note("build").run, if: true, dependsOn: ["anything"] },
        ],
      },
      { name: "check", steps: [{ name: "ping", run: "echo no answer; exit 7" }, note("after")] },
      { name: "notify", steps: [note("notify")] },
    ],
  });
  const { stderr } = await box.fails(RUN);
  assert.deepEqual(await notes(box), ["build", "deploy"]);
  assert.match(stderr, /w\/lint: skipped/);
  assert.match(stderr, /warning: w\/build\/2 failed with exit status 2/);
  assert.match(stderr, /error: w\/check\/ping failed with exit status 7\n.*no answer/);
});

Deno.test("each step is its own shell, joined to later ones only by its outputs", async () => {
  await using box = await sandbox();
  await box.write({ "sub dir/file": "" });
  await writeWorkflow(box, {
    jobs: [
      { name: "a", steps: [{ run: "export X=1; cd /; echo HYVE_ID=7; echo HYVE_GO=true" }] },
      {
        name: "b",
        if: "${HYVE_GO}",
        env: { URL: "id/${HYVE_ID}", DIR: "sub dir" },
        steps: [note("[$X] $HYVE_ID $URL $PWD"), { ...note("$(ls)"), workingDir: "${DIR}" }],
      },
    ],
  });
  const { stdout } = await box.ok(RUN, { cwd: "sub dir" });
  assert.deepEqual(await notes(box), [`[] 7 id/7 ${box.repo}`, "file"]);
  assert.match(stdout, /^HYVE_ID=7\nHYVE_GO=true\nFinished workflow w in /);

  await writeWorkflow(box, { jobs: oneJob({ run: "true", workingDir: "nowhere" }) });
  assert.match((await box.fails(RUN)).stderr, /workingDir of w\/j\/1, "nowhere"/);
});

Deno.test("the innermost env wins, and no value is ever read as shell code", async () => {
  await using box = await sandbox({ env: { A: "process", FROM_SHELL: "shell" } });
  const value = `"; touch injected; $(touch injected) \`touch injected\` ' \${A}`;
  await writeWorkflow(box, {
    inputs: [{ name: "V" }, { name: "SIZE", default: 1.5 }, { name: "FROM_SHELL", default: "x" }],
    env: { A: "workflow", B: "workflow", C: "workflow", D: "workflow", COPY: "${V}" },
    jobs: [{
      name: "j",
      env: { B: "job", C: "job" },
      steps: [
        { ...note("$A $B $C $D $SIZE $FROM_SHELL"), env: { C: "step+${C}" } },
        note("${V}"),
        { ...note("${WITH_FILE#*/KUBECONFIG }"), env: { WITH_FILE: "${KUBECONFIG} ${COPY}" } },
      ],
    }],
  });
  await box.ok([...RUN, "--set", `V=${value}`, "--set", "D=set"]);
  assert.deepEqual(await notes(box), ["workflow job step+job set 1.5 shell", value, value]);
  assert.ok(!box.exists("injected"));
});

Deno.test("missing inputs, secrets and tools are all named before any step", async () => {
  await using box = await sandbox();
  await box.program("acme", `[ "$1" = version ] && echo "Acme v1.9.2 (built 2020.1)"`);
  await writeWorkflow(box, {
    inputs: [{ name: "BUCKET", description: "where to" }, { name: "DAY" }, {
      name: "X",
      default: "",
    }],
    requirements: {
      secrets: [{ name: "KEY", required: true }, { name: "SPARE" }],
      tools: [{ name: "kubectl", version: "1.20" }, { name: "acme", version: "1.10" }, {
        name: "zip9",
      }],
    },
    jobs: oneJob({ run: "echo using $KEY; echo HYVE_COPY=$KEY; touch ran" }),
  });
  const { stderr } = await box.fails([...RUN, "--set", "BUCKT=b"]);
  assert.match(stderr, /Did you mean "BUCKET"[^]*- BUCKET \(where to\)\n.*- DAY\n/);
  const run = [...RUN, "--set", "BUCKET=b", "--set", "DAY=1"];
  assert.match((await box.fails(run)).stderr, /secrets are not set:\n.*- KEY\n/);
  await box.write({ ".env": "KEY=canary-value\n" });
  assert.match((await box.fails(run)).stderr, /required tool 'zip9' not found/);
  await box.program("zip9", "");
  assert.match(
    (await box.fails(run)).stderr,
    /met:\n.*'acme' is version 1.9.2, older than 1.10\n$/,
  );
  assert.ok(!box.exists("ran"));

  await box.program("acme", "echo 1.10.0");
  const { output, events } = await box.ok([...run, "--json"]);
  assert.ok(events.some(({ line }) => line === "using ***"));
  assert.doesNotMatch(output, /canary/);
});

Deno.test("a job is retried from its first step, as often as it says", async () => {
  await using box = await sandbox();
  const jobs = (maxAttempts: number) => [{
    name: "j",
    retry: { maxAttempts, delay: "10ms" },
    steps: [note("try"), { run: "[ $(wc -l <notes) -ge 3 ]" }],
  }];
  await writeWorkflow(box, { jobs: jobs(2) });
  await box.fails(RUN);
  assert.equal((await notes(box)).length, 2);
  await writeWorkflow(box, { jobs: jobs(5) });
  assert.match((await box.ok(RUN)).stderr, /attempt 3 of 5 follows in 10ms/);
  assert.equal((await notes(box)).length, 3);
});

Deno.test("a step's timeout can be passed over, but not its job's", async () => {
  await using box = await sandbox();
  const hang = { run: "sleep 600", continueOnError: true };
  await writeWorkflow(box, {
    jobs: [
      { name: "a", steps: [{ ...hang, timeout: "200ms" }, note("went on")] },
      { name: "b", timeout: "300ms", steps: [{ ...hang, timeout: "1h" }, note("never")] },
    ],
  });
  const { stderr } = await box.fails(RUN);
  assert.match(stderr, /warning: w\/a\/1 did not finish within 200ms/);
  assert.match(stderr, /error: w\/b did not finish within 300ms/);
  assert.deepEqual(await notes(box), ["went on"]);
});

Deno.test("an interrupt is neither retried nor passed over", async () => {
  await using box = await sandbox();
  const steps = [{ run: "echo waiting; sleep 600", continueOnError: true }, note("never")];
  await writeWorkflow(box, { jobs: [{ name: "j", retry: { maxAttempts: 3 }, steps }] });
  const running = box.spawn(RUN);
  await running.waitFor("waiting");
  assert.equal((await running.kill("SIGINT")).code, 130);
  assert.deepEqual(await notes(box), []);
});
