import assert from "node:assert/strict";
import { join } from "node:path";
import { needs, type Sandbox, sandbox, withGit } from "../support/mod.ts";
import { gitConfig, gitRepository, moduleFiles } from "./git_host.ts";
import { privateGitServer, tunnelTo } from "./git_server.ts";

const withGitAndOpenssl = needs("git", "openssl");

const TOKEN = "made-up-token-4f9a1c";

/** Puts a git on PATH that records its arguments, outside the places that `filesWith` searches. */
async function recordGit(box: Sandbox): Promise<string> {
  const log = join(box.root, "git-arguments");
  const real = (await box.run("sh", ["-c", "command -v git"])).stdout.trim();
  await box.program("git", `echo "$@" >>'${log}'\nexec '${real}' "$@"`);
  return log;
}

async function filesWith(box: Sandbox, texts: string[], places: string[]): Promise<string> {
  const patterns = texts.flatMap((text) => ["-e", text]);
  const { code, stdout } = await box.start("grep", ["-rlF", ...patterns, ...places]).result;
  assert.ok(code <= 1);
  return stdout;
}

withGit.test("a private repository opens with git's credentials, and never with a prompt", async () => {
  await using box = await sandbox({ env: { GITHUB_TOKEN: TOKEN } });
  const source = "github.com/acme/private";
  await (await gitRepository(box, source)).commit(moduleFiles("one"), "v1.0.0");
  await using mirror = await privateGitServer(box, "github.com", "me:password");
  const rewrite = `[url "http://127.0.0.1:${mirror.port}/"]\ninsteadOf = https://github.com/`;
  await gitConfig(box, rewrite);
  await box.write({ "hyve.yaml": "" });
  await box.program("ask", `sleep 600`);

  const env = { GIT_ASKPASS: "ask", SSH_ASKPASS: "ask", GIT_TERMINAL_PROMPT: "1" };
  const refused = await box.fails(["module", "add", source], { env });
  assert.match(
    refused.stderr,
    /Cannot list the versions of https:\/\/github.com\/acme\/private.git/,
  );
  assert.match(refused.stderr, /credential helper/);
  assert.equal(box.exists("hyve.lock"), false);

  // As build servers hand git its credentials.
  await box.program("answer", `case $1 in Username*) echo me ;; *) echo password ;; esac`);
  await box.ok(["module", "info", source], { env: { GIT_ASKPASS: "answer" } });

  await gitConfig(box, `${rewrite}\n[credential]\nhelper = store`);
  const stored = `http://me:password@127.0.0.1:${mirror.port}\n`;
  await box.write({ [join(box.home, ".git-credentials")]: stored });
  await box.ok(["module", "add", source]);
  // The mirror is not github.com, so it never saw the token.
  assert.deepEqual(new Set(mirror.seen), new Set(["", "me:password"]));
  assert.doesNotMatch(await box.read("hyve.lock"), /password|127\.0\.0\.1/);
});

withGitAndOpenssl.test("GITHUB_TOKEN reaches github.com, and no other host, command line, message or file", async () => {
  await using box = await sandbox({ env: { GITHUB_TOKEN: TOKEN } });
  const login = `x-access-token:${TOKEN}`;
  const outputs: string[] = [];
  await box.write({ "hyve.yaml": "" });
  for (const host of ["github.com", "github.com.example"]) {
    await (await gitRepository(box, `${host}/acme/private`)).commit(moduleFiles("one"));
  }
  const log = await recordGit(box);

  for (const host of ["github.com", "github.com.example"]) {
    await using server = await privateGitServer(box, host, login, { tls: true });
    await using proxy = await tunnelTo(server.port);
    await gitConfig(
      box,
      `[http]\nproxy = ${proxy.url}\nsslCAInfo = ${box.root}/${host}.crt\n[credential]\nhelper = store`,
    );
    const { code, output } = await box.hyve(["module", "add", `${host}/acme/private`]);
    assert.equal(code, host === "github.com" ? 0 : 1, output);
    assert.deepEqual(new Set(server.seen), new Set([host === "github.com" ? login : ""]));
    outputs.push(output);
    if (host !== "github.com") continue;

    // A token that is refused gives way to the machine's own credentials.
    await box.program("git-credential-own", `echo username=x-access-token; echo password=${TOKEN}`);
    await box.run("git", ["config", "--global", "credential.helper", "own"]);
    const env = { GITHUB_TOKEN: "expired" };
    await box.ok(["module", "update"], { env });
    assert.ok(server.seen.includes("x-access-token:expired"));
  }
  await box.write({ [join(box.tmp, "outputs")]: outputs.join("") });
  assert.match(await box.read(log), /fetch/);
  const places = [box.repo, box.home, box.hyveHome, box.tmp, log];
  assert.equal(await filesWith(box, [TOKEN, btoa(login)], places), "");
});

withGit.test("a host that never answers ends in a timeout that says how to raise it", async () => {
  await using box = await sandbox();
  using silent = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  await gitConfig(box, `[url "http://127.0.0.1:${silent.addr.port}/"]\ninsteadOf = https://`);
  await box.write({ "hyve.yaml": { timeouts: { git: "300ms" } } });
  const { stderr } = await box.fails(["module", "add", "git.example/acme/k3s"]);
  assert.match(stderr, /Cannot reach https:\/\/git.example\/acme\/k3s.git: .* within 300ms/);
  assert.match(stderr, /timeouts\.git/);
});
