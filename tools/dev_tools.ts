// deno task tools:dev [--peers]
//
// Gets the programs that tests and benchmarks need beside Hyve's own, and prints them as a PATH.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { problemsOf } from "../src/model/errors.ts";
import { sha256 } from "../src/model/hash.ts";
import type { Emit } from "../src/report/events.ts";
import { findProgram, toolsDirectory } from "../src/system/programs.ts";
import { helmTool, kubernetesTool, type Tool, TOOLS } from "../src/toolchain/catalog.ts";
import { unpackConda } from "../src/toolchain/conda.ts";
import { installTools } from "../src/toolchain/install.ts";
import { scratchDirectory, task } from "./project.ts";
import { installSystemProgram, SYSTEM_PROGRAMS } from "./system_programs.ts";

/** A project that publishes on GitHub in GoReleaser's layout. */
function goReleaserTool(name: string, repository: string, version: string): Tool {
  const stem = `https://github.com/${repository}/releases/download/v${version}/${name}_${version}`;
  return {
    name,
    version,
    conda: { package: name, program: name },
    release: ({ os, arch }) => ({
      url: `${stem}_${os}_${arch}.tar.gz`,
      checksums: `${stem}_checksums.txt`,
      member: name,
    }),
  };
}

/** Its makers publish no checksums, so it comes only from conda-forge. */
function ageTool(name: string): Tool {
  const conda = { package: "age", program: name };
  return { name, version: "1.3.1", conda, release: () => undefined };
}

const HELM_3 = helmTool("helm3", "3.19.0");

/** Few tests need these, and are skipped without them. */
const OPTIONAL_TOOLS: readonly Tool[] = [
  ageTool("age"),
  ageTool("age-keygen"),
  goReleaserTool("flux", "fluxcd/flux2", "2.8.8"),
  goReleaserTool("actionlint", "rhysd/actionlint", "1.7.12"),
  ...Deno.build.os === "linux"
    ? [kubernetesTool("kube-scheduler", "server"), kubernetesTool("kubelet", "node")]
    : [],
];

const HELMFILE = goReleaserTool("helmfile", "helmfile/helmfile", "1.5.2");

const OPENTOFU = [
  "opentofu==1.11.5",
  "terraform-provider-kubernetes==3.1.0",
  "terraform-provider-helm==3.1.2",
];

const variables = Deno.env.toObject();
const directory = resolve(toolsDirectory(variables));
const dev = join(directory, "dev");

const emit: Emit = (event) => {
  if ("message" in event) console.error(event.message);
  if ("detail" in event && event.detail) console.error(event.detail);
};

const isSops = ({ name }: Tool): boolean => name === "sops";

/** Gives the tool directory, with kubectl, Helm and the control plane in `bin`. */
export async function installProductTools(): Promise<string> {
  await installTools(TOOLS.filter((tool) => !isSops(tool)), { directory, variables, emit });
  return directory;
}

/** The same, with the tests' programs in `dev/bin`. */
export async function installTestTools(): Promise<string> {
  await installProductTools();
  await installTools([HELM_3], { directory: dev, variables, emit });
  await installTools(TOOLS.filter(isSops), { directory, variables, emit }).catch(warn);
  for (const tool of OPTIONAL_TOOLS) {
    await installTools([tool], { directory: dev, variables, emit }).catch(warn);
  }
  for (const program of SYSTEM_PROGRAMS) await installSystemProgram(program, dev).catch(warn);
  return directory;
}

function warn(error: unknown): void {
  for (const problem of problemsOf(error)) emit({ type: "warning", ...problem });
}

/** The same, with helmfile in `dev/bin`. */
export async function installPeers(): Promise<string> {
  await installTestTools();
  await installTools([HELMFILE], { directory: dev, variables, emit });
  return directory;
}

/**
 * Gives a prefix with `bin/tofu`, and its providers for `tofu init -plugin-dir=PREFIX/plugins`.
 * Only conda-forge has them in that form, so without micromamba it gives nothing.
 */
export async function installOpenTofu(): Promise<string | undefined> {
  const prefix = join(dev, `opentofu-${sha256(OPENTOFU.join()).slice(0, 8)}`);
  if (existsSync(prefix)) return prefix;
  if (!findProgram("micromamba", variables)) return undefined;
  console.error("Getting OpenTofu and its providers from conda-forge");
  await Deno.mkdir(dev, { recursive: true });
  await using staging = await scratchDirectory(dev);
  await unpackConda(OPENTOFU, join(staging.path, "prefix"), { variables });
  await Deno.rename(join(staging.path, "prefix"), prefix);
  return prefix;
}

if (import.meta.main) {
  await task(async () => {
    const { values } = parseArgs({ args: Deno.args, options: { peers: { type: "boolean" } } });
    await (values.peers ? installPeers() : installTestTools());
    const prefixes = [directory, dev, values.peers && await installOpenTofu()];
    console.log(prefixes.filter(Boolean).map((prefix) => `${prefix}/bin`).join(":"));
  });
}
