// Programs that tests need in any version. They are fetched only if PATH lacks them, without root.
import { existsSync } from "node:fs";
import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { attempt } from "../src/model/errors.ts";
import { lock } from "../src/system/lock.ts";
import { findProgram } from "../src/system/programs.ts";
import { unpackConda } from "../src/toolchain/conda.ts";
import { run } from "./project.ts";

interface SystemProgram {
  name: string;
  /** The package manager that fetches it. */
  manager: "micromamba" | "apt-get";
  /** Unpacks it under `prefix`, and gives its path. */
  unpack(prefix: string): Promise<string>;
}

const variables = Deno.env.toObject();

function fromConda(name: string, condaPackage = name): SystemProgram {
  const unpack = async (prefix: string): Promise<string> => {
    await unpackConda([condaPackage], prefix, { variables, dependencies: true });
    return join(prefix, "bin", name);
  };
  return { name, manager: "micromamba", unpack };
}

/** For Go programs that conda-forge lacks. `packages` is a package's name or an apt pattern. */
function fromDebian(name: string, packages = name): SystemProgram {
  const unpack = async (prefix: string): Promise<string> => {
    await mkdir(prefix, { recursive: true });
    const options = { cwd: prefix, stdout: "null" } as const;
    await run("apt-get", ["-qq", "download", packages], options);
    for (const archive of await readdir(prefix)) {
      await run("dpkg-deb", ["--extract", archive, "."], options);
      await rm(join(prefix, archive));
    }
    return join(prefix, "usr/bin", name);
  };
  return { name, manager: "apt-get", unpack };
}

export const SYSTEM_PROGRAMS: readonly SystemProgram[] = [
  fromConda("git"),
  fromConda("openssl"),
  fromConda("ps", "procps-ng"),
  fromConda("zsh"),
  fromConda("fish"),
  fromDebian("docker-registry"),
  // Debian 12 has it in the package prometheus, and later releases in a package of its own.
  fromDebian("promtool", "?name(^prometheus$)|?name(^promtool$)"),
];

/** The program stays beside its libraries. The link in `directory/bin` is made last. */
export async function installSystemProgram(
  { name, manager, unpack }: SystemProgram,
  directory: string,
): Promise<void> {
  const [prefix, link] = [join(directory, "prefixes", name), join(directory, "bin", name)];
  if (existsSync(link) || findProgram(name, variables) || !findProgram(manager, variables)) return;
  using _lock = await lock(join(directory, "lock"));
  if (existsSync(link)) return;
  console.error(`Getting ${name} with ${manager}`);
  await attempt(`Cannot install ${name}`, async () => {
    for (const remains of [prefix, link]) await rm(remains, { recursive: true, force: true });
    const program = await unpack(prefix);
    if (!existsSync(program)) throw new Error(`${manager} knows no package that has it`);
    await Deno.symlink(program, link);
  });
}
