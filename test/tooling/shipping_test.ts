import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { cp } from "node:fs/promises";
import { basename, join } from "node:path";
import { VERSION } from "../../tools/project.ts";
import { PROJECT, type Sandbox, sandbox, withGit } from "../support/mod.ts";

const PLUGIN = `
import { greeting } from "./greeting.ts";
export default {
  api: 1,
  name: "greeter",
  setup({ z, objectKind }: any) {
    objectKind({
      key: "greet",
      schema: z.string(),
      render: (who: string, { name }: { name: string }) => [
        { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { text: greeting(who) } },
      ],
    });
  },
};`;

/** Commits the working tree to a new repository, and clones that from its URL. */
async function clone(box: Sandbox): Promise<string> {
  const [origin, checkout] = [join(box.root, "origin"), join(box.root, "a checkout")];
  const filter = (path: string) => ![".git", "dist", "node_modules"].includes(basename(path));
  await cp(PROJECT, origin, { recursive: true, filter });
  await box.run("sh", ["-c", "git init -q && git add . && git commit -qm all"], { cwd: origin });
  await box.run("git", ["clone", "--quiet", `file://${origin}`, checkout]);
  await box.remove(origin);
  return checkout;
}

/** Leaves the sandbox no Deno and no cache, and a proxy that records any try at the network. */
async function becomeBareMachine(box: Sandbox) {
  await box.program("deno", "echo There is no Deno here >&2; exit 1");
  const tries: Deno.Conn[] = [];
  const proxy = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  void (async () => {
    for await (const connection of proxy) tries.push(connection), connection.close();
  })();
  const url = `http://127.0.0.1:${proxy.addr.port}`;
  Object.assign(box.env, {
    DENO_DIR: undefined,
    DENO_NO_UPDATE_CHECK: undefined,
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
  });
  return { tries, [Symbol.dispose]: () => proxy.close() };
}

withGit.test("what a clone builds works once the clone is gone", async (t) => {
  await using box = await sandbox();
  const checkout = await clone(box);
  // The builder has its own settings, since `deno bundle` fetches esbuild at its first use.
  const task = (args: string[], env = {}) =>
    box.start(Deno.execPath(), ["task", "--quiet", ...args], {
      cwd: checkout,
      env: { ...Deno.env.toObject(), INIT_CWD: undefined, LD_LIBRARY_PATH: box.tmp, ...env },
    }).result;
  const build = async (args: string[], env = {}): Promise<string> => {
    const { code, stdout, output } = await task(args, env);
    assert.equal(code, 0, output);
    return stdout.trim();
  };
  const [root, unpacked] = [join(box.root, "my programs"), join(box.root, "unpacked")];

  await t.step("install spares another program of the same name", async () => {
    await box.write({ [join(root, "bin/hyve")]: "another" });
    assert.match((await task(["install", "--root", root])).stderr, /is another program/);
    assert.equal(await box.read(join(root, "bin/hyve")), "another");
    await build(["install", "--root", root, "--force"]);
  });

  await t.step("package makes an archive named for its version and platform", async () => {
    const archive = await build(["package"]);
    assert.match(
      archive,
      new RegExp(`/dist/hyve-${VERSION}-(linux|darwin)-(x64|arm64)\\.tar\\.gz$`),
    );
    await Deno.mkdir(unpacked);
    await box.run("tar", ["-xzf", archive, "--strip-components=1", "-C", unpacked]);
  });

  // With Deno itself in place of its compile runtime, the output is not Hyve and is not run.
  await t.step("compile embeds the assets and the permissions", async () => {
    const binary = Buffer.from(
      await Deno.readFile(await build(["compile"], { DENORT_BIN: Deno.execPath() })),
    );
    for (
      const text of [
        "HYVE_LOCAL_DIRECTORY",
        "__hyve_complete",
        "The server does not accept that token.",
        '["/bin/sh","kubectl","helm","git"]',
      ]
    ) {
      assert.ok(binary.includes(text), text);
    }
    assert.equal((await box.run("git", ["status", "--porcelain"], { cwd: checkout })).stdout, "");
  });

  await box.remove(checkout);
  using network = await becomeBareMachine(box);

  await t.step("the installed program starts a repository", async () => {
    const hyve = join(root, "bin/hyve");
    assert.equal((await box.run(hyve, ["--version"])).output, `${VERSION}\n`);
    await box.run(hyve, ["init", "--path", "../installed"]);
    await box.run(hyve, ["validate", "--path", "../installed"]);
  });

  await t.step("the package, through symlinks, makes a cluster and loads a plugin", async () => {
    await Deno.symlink("../unpacked/bin/hyve", join(box.home, "link"));
    await Deno.symlink(join(box.home, "link"), join(box.bin, "hyve"));
    await box.run("hyve", ["init"]);
    await box.run("hyve", ["reconcile"]);
    await box.write({
      "deno.json": "not ours, and not JSON",
      "package.json": `{ "type": "commonjs" }`,
      "plugins/greeter.ts": PLUGIN,
      "plugins/greeting.ts": "export const greeting = (who: string): string => `Hello, ${who}`;",
      "hyve.yaml": { plugins: ["./plugins/greeter.ts"] },
      "clusters/dev.yaml": `${await box.read("clusters/dev.yaml")}    - {name: hi, greet: world}\n`,
    });
    await box.run(join(unpacked, "bin/hyve"), ["reconcile"]);
    await box.run("hyve", ["cluster", "auth", "dev"]);
    const { json } = await box.run("kubectl", [
      "get",
      "configmap",
      "hyve-hello",
      "hi",
      "-o",
      "json",
    ]);
    assert.equal(json.items[1].data.text, "Hello, world");
    assert.equal(network.tries.length, 0);
  });
});
