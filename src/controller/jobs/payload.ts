// What a Job's container is given: the script, its environment, and the files that it needs.
import { Buffer } from "node:buffer";
import { join, posix } from "node:path";
import type { Variables } from "../../model/config.ts";
import { HyveError } from "../../model/errors.ts";
import type { Script } from "../../module/executor.ts";
import RUN from "./run.sh" with { type: "text" };

/** The Secrets, read-only. */
export const INPUT = "/hyve/in";
/** In memory, for kubeconfigs. */
export const PRIVATE = "/hyve/private";
export const WORK = "/hyve/work";

const MODULE = `${WORK}/module`;
/** Where scripts start. It is empty. */
const REPOSITORY = `${WORK}/repository`;
/** A Secret holds 1 MiB. */
const SECRET_BYTES = 900_000;
const MOST_BYTES = 8 << 20;

/** The `data` of each Secret. Together they are mounted at `INPUT`. */
export async function payload(
  job: string,
  script: Script,
  variables: Variables,
): Promise<Record<string, string>[]> {
  const store = new Store();
  const lines = [
    "set -e",
    ...script.module ? await copyDirectory(script.module.directory, MODULE, store) : [],
    ...environment(script, variables, store),
    ...checks(job, script),
    "set +e",
    ...launch(script, store),
  ];
  store.put("run", Buffer.from(RUN));
  store.put("start", Buffer.from(`${lines.join("\n")}\n`));
  return store.secrets;
}

/** Packs files into as many Secrets as they need. */
class Store {
  readonly secrets: Record<string, string>[] = [];
  #room = 0;
  #total = 0;
  #count = 0;

  put(key: string, bytes: Uint8Array): void {
    if (bytes.length >= this.#room) {
      this.secrets.push({});
      this.#room = SECRET_BYTES;
    }
    this.secrets.at(-1)![key] = bytes.toBase64();
    this.#room -= bytes.length;
  }

  reserve(bytes: number): void {
    if ((this.#total += bytes) <= MOST_BYTES) return;
    throw new HyveError(
      `The module's files are more than the ${MOST_BYTES >> 20} MB that a Job gets`,
      {
        hint: "Put large files, such as programs, in the module's image.",
      },
    );
  }

  /** The command that writes `content` to `path` in the container. */
  write(path: string, content: Uint8Array): string {
    const parts = ["/dev/null"];
    for (let at = 0; at < content.length; at += SECRET_BYTES) {
      const key = String(this.#count++);
      this.put(key, content.subarray(at, at + SECRET_BYTES));
      parts.push(`${INPUT}/${key}`);
    }
    return `cat ${parts.join(" ")} >${quote(path)}`;
  }
}

/** A copy, since a mounted Secret is read-only and made of links, which trips tools that walk it. */
async function copyDirectory(from: string, to: string, store: Store): Promise<string[]> {
  const lines = [`mkdir ${quote(to)}`];
  for await (const { name, isDirectory, isSymlink, isFile } of Deno.readDir(from)) {
    const [source, target] = [join(from, name), `${to}/${name}`];
    if (name === ".git") continue;
    if (isDirectory) lines.push(...await copyDirectory(source, target, store));
    if (isSymlink) lines.push(`ln -s -- ${quote(await Deno.readLink(source))} ${quote(target)}`);
    if (!isFile) continue;
    const { size, mode } = await Deno.stat(source);
    store.reserve(size);
    lines.push(store.write(target, await Deno.readFile(source)));
    if ((mode ?? 0) & 0o100) lines.push(`chmod +x ${quote(target)}`);
  }
  return lines;
}

function environment(script: Script, variables: Variables, store: Store): string[] {
  const files = Object.entries({ KUBECONFIG: "", ...script.files });
  const env = {
    ...variables,
    ...script.env,
    ...Object.fromEntries(files.map(([name]) => [name, `${PRIVATE}/${name}`])),
    ...(script.module && { HYVE_MODULE_DIR: MODULE }),
    ...("HYVE_REPOSITORY_PATH" in script.env && { HYVE_REPOSITORY_PATH: REPOSITORY }),
  };
  const directory = quote(posix.resolve(REPOSITORY, script.workingDirectory ?? "."));
  return [
    ...files.map(([name, text]) =>
      `(umask 077; ${store.write(`${PRIVATE}/${name}`, Buffer.from(text))})`
    ),
    `mkdir -p ${WORK}/home ${directory}`,
    `cd ${directory}`,
    `[ -w "\${HOME:-}" ] || export HOME=${WORK}/home`,
    // With an empty kubeconfig, these would point kubectl at the host.
    "unset KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT",
    ...Object.entries(env).filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
      .map(([name, value]) => `export ${name}=${quote(value)}`),
  ];
}

/** File 4 is the pod's log. Requirements go by their place in the list. */
function checks(job: string, { tools, deps = [] }: Script): string[] {
  const check = (program: string, report: string, then = ":"): string =>
    `command -v -- ${quote(program)} >/dev/null || { echo '${job} ${report}' >&4; ${then}; }`;
  return [
    "_hyve_lacking=",
    ...tools.map(({ name }, at) => check(name, `tool ${at}`, "_hyve_lacking=1")),
    `[ -z "$_hyve_lacking" ] || exit 127`,
    ...deps.map((name, at) => check(name, `dep ${at}`)),
    "exec 4>&-",
  ];
}

function launch({ body, module, step, collectKubeconfig }: Script, store: Store): string[] {
  const name = module ? `${MODULE}/${step}` : step;
  const lines = "text" in body ? [store.write(`${PRIVATE}/script`, Buffer.from(body.text))] : [];
  const command = "text" in body
    ? `/bin/sh -c '. ${PRIVATE}/script' ${quote(name)}`
    : `/bin/sh ${quote(`${MODULE}/${body.file}`)}`;
  if (collectKubeconfig !== "file-or-home") return [...lines, `exec ${command}`];
  // A kubeconfig that came with the image is not this script's work.
  const home = `"$(cat "$HOME/.kube/config" 2>/dev/null)"`;
  return [
    ...lines,
    `_hyve_before=${home}`,
    `${command} || exit`,
    `[ -s "$KUBECONFIG" ] || [ ${home} = "$_hyve_before" ] || cat "$HOME/.kube/config" >"$KUBECONFIG"`,
  ];
}

function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
