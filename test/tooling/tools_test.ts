// The makers' hosts are stood in for by a mirror on loopback, which serves tiny scripts. The real
// conda-forge is what the test runner itself installs from.
import assert from "node:assert/strict";
import { join } from "node:path";
import { sha256 } from "../../src/model/hash.ts";
import { findProgram } from "../../src/system/programs.ts";
import { THIS_PLATFORM, TOOLS } from "../../src/toolchain/catalog.ts";
import { installTools } from "../../src/toolchain/install.ts";
import { eventually, type Sandbox, sandbox } from "../support/mod.ts";

const script = (name: string): string => `#!/bin/sh\necho I am ${name}\n`;

/** Serves every tool as its makers do, and gives the sandbox no other source and no tool. */
async function startMirror(box: Sandbox) {
  const files = new Map<string, Uint8Array<ArrayBuffer> | string>();
  const paths: Record<string, string> = {};
  for (const tool of TOOLS) {
    const release = tool.release(THIS_PLATFORM);
    if (!release) continue;
    const { url, checksums, member } = release;
    let content: Uint8Array<ArrayBuffer> | string = script(tool.name);
    if (member) {
      await box.write({ [member]: content });
      await box.run("tar", ["-czf", "archive", member]);
      content = await Deno.readFile(box.path("archive"));
    }
    paths[tool.name] = url.slice("https:/".length);
    files.set(paths[tool.name]!, content);
    const listed = member ? `  ${url.split("/").at(-1)}\n` : "";
    files.set(checksums.slice("https:/".length), sha256(content) + listed);
  }

  const mirror = { files, paths, requests: [] as string[], gate: Promise.resolve() };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async ({ url }) => {
    const { pathname } = new URL(url);
    mirror.requests.push(pathname);
    await mirror.gate;
    return new Response(files.get(pathname), { status: files.has(pathname) ? 200 : 404 });
  });
  for (const name of ["tar", "gzip", "mkdir", "chmod", "readlink", "rm", "sleep"]) {
    await Deno.symlink(findProgram(name, Deno.env.toObject())!, join(box.bin, name));
  }
  Object.assign(box.env, {
    PATH: box.bin,
    HYVE_TOOLS: join(box.root, "tools"),
    HYVE_TOOLS_MIRROR: `http://127.0.0.1:${server.addr.port}/`,
  });
  return Object.assign(mirror, { [Symbol.asyncDispose]: () => server.shutdown() });
}

const tool = (box: Sandbox, name: string): string => join(box.root, "tools/bin", name);
const says = async (box: Sandbox, name: string): Promise<string> =>
  (await box.run(tool(box, name))).stdout.trim();

Deno.test("tools are downloaded once, and again only when their pin moves", async () => {
  await using box = await sandbox();
  await using mirror = await startMirror(box);
  const { json, stderr } = await box.ok(["tools", "install", "helm", "--json"]);
  assert.deepEqual(json, [{ name: "helm", version: "4.2.0", path: tool(box, "helm") }]);
  assert.equal(box.exists(tool(box, "kubectl")), false);
  assert.doesNotMatch(stderr, /kubectl/);

  assert.match((await box.ok(["tools", "install"])).stderr, /Downloading etcd 3\.4\.16/);
  for (const { name } of TOOLS) assert.equal(await says(box, name), `I am ${name}`);

  mirror.requests.length = 0;
  const before = await box.snapshot("../tools");
  assert.equal((await box.ok(["tools", "install"])).stderr, "");
  assert.deepEqual([mirror.requests, await box.snapshot("../tools")], [[], before]);

  await Promise.all([box.remove(tool(box, "kubectl")), box.remove(tool(box, "helm"))]);
  await box.write({
    "../tools/store/kubectl-1.0.0": script("old"),
    [tool(box, "helm")]: script("yours"),
  });
  await Deno.symlink("../store/kubectl-1.0.0", tool(box, "kubectl"));
  assert.match((await box.ok(["tools", "install"])).stdout, /^helm +\(yours\)/m);
  assert.equal(await says(box, "kubectl"), "I am kubectl");
  assert.equal(await says(box, "helm"), "I am yours");
});

Deno.test("a download that is damaged, absent or misnamed installs nothing", async () => {
  await using box = await sandbox();
  await using mirror = await startMirror(box);
  mirror.files.set(mirror.paths.kubectl!, script("damaged"));
  mirror.files.delete(mirror.paths.helm!);
  const refusal = async (name: string) => (await box.fails(["tools", "install", name])).stderr;
  assert.match(
    await refusal("kubectl"),
    /Cannot install kubectl 1\.34\.3: .* does not match its checksum/,
  );
  assert.match(await refusal("helm"), /helm-v4\.2\.0.* did not arrive[^]*HTTP 404/);
  assert.match(await refusal("kubeclt"), /kubeclt.*kubectl, helm/);
  assert.deepEqual(Object.keys(await box.snapshot("../tools")).sort(), ["bin", "lock", "store"]);
});

Deno.test("of two installs at once one downloads, and a killed one blocks nobody", async () => {
  await using box = await sandbox();
  await using mirror = await startMirror(box);
  const gate = Promise.withResolvers<void>();
  mirror.gate = gate.promise;
  const install = () => box.spawn(["tools", "install", "kubectl"]);
  try {
    const killed = install();
    await eventually(() => mirror.requests.length === 1);
    const waiting = [install(), install()];
    for (const run of waiting) await run.waitFor("Waiting for another install");
    await killed.kill("SIGKILL");
    gate.resolve();
    for (const run of waiting) assert.equal((await run.result).code, 0, run.output);
  } finally {
    gate.resolve();
  }
  assert.equal(mirror.requests.filter((path) => path === mirror.paths.kubectl).length, 1);
  assert.equal(await says(box, "kubectl"), "I am kubectl");
});

Deno.test("micromamba is preferred, and what it cannot give is downloaded", async () => {
  await using box = await sandbox();
  await using mirror = await startMirror(box);
  await box.program(
    "micromamba",
    `for word; do case $word in --prefix=*) bin=\${word#*=}/bin ;; esac; done
[ "$word" = kubernetes-client==1.34.3 ] || { echo "nothing provides $word" >&2; exit 1; }
mkdir -p "$bin" && printf '#!/bin/sh\\necho I am from conda-forge' >"$bin/kubectl"`,
  );
  const { stderr } = await box.ok(["tools", "install", "kubectl", "helm"]);
  assert.match(stderr, /nothing provides kubernetes-helm==4\.2\.0/);
  assert.equal(await says(box, "kubectl"), "I am from conda-forge");
  assert.equal(await says(box, "helm"), "I am helm");
  assert.ok(!mirror.requests.includes(mirror.paths.kubectl!));
});

// As on macOS with etcd. The command line cannot be given another platform.
Deno.test("where the makers publish no build, a program on PATH counts", async () => {
  await using box = await sandbox();
  const etcd = { ...TOOLS.find(({ name }) => name === "etcd")!, release: () => undefined };
  const directory = join(box.root, "tools");
  const variables = { PATH: box.bin, HYVE_TOOLS: directory };
  const install = () => installTools([etcd], { directory, variables, emit() {} });
  await assert.rejects(install(), /Cannot install etcd .* no build/);
  await box.program("etcd", "true");
  assert.deepEqual(await install(), [{ name: "etcd", version: null, path: join(box.bin, "etcd") }]);
});
