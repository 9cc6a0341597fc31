// Private namespaces, the only place where the tests may run a kubelet or containerd.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, testPath } from "../../support/helpers.ts";
import { lacking } from "../../support/needs.ts";

const ID_MAP = "0 0 65536";
const NAMESPACES = "--mount --net --pid --uts --ipc --fork --kill-child --mount-proc";
const PROGRAMS = ["unshare", "ip", "containerd", "ctr", "runc", "busybox", "git"] as const;

export const CNI_DIRECTORY: string | undefined = ["/usr/lib/cni", "/opt/cni/bin"]
  .find((directory) => existsSync(join(directory, "bridge")));

export function rigPath(): string {
  return `${testPath()}:/usr/sbin:/sbin`;
}

export function findRigProgram(name: string): string | undefined {
  return rigPath().split(":").map((directory) => join(directory, name)).find(existsSync);
}

/** What the rig needs and this machine lacks, if anything. */
export async function obstacle(): Promise<string | undefined> {
  if (Deno.build.os !== "linux") return "Linux";
  if (Deno.uid() !== 0) return "root, to make private namespaces";
  const missing = lacking([...PROGRAMS, "kubelet", "kube-scheduler"], rigPath());
  if (missing) return missing;
  if (!CNI_DIRECTORY) return "CNI plugins; run: sudo apt-get install containernetworking-plugins";
  const { success, output } = await runIsolated(["true"], {});
  return success ? undefined : `private namespaces, which cannot be set up: ${output.trim()}`;
}

/** Runs a command in the rig. Nothing that it starts outlives it, or this process. */
export async function runIsolated(
  command: string[],
  env: Record<string, string>,
): Promise<{ success: boolean; output: string }> {
  const script = join(import.meta.dirname!, "isolate.sh");
  // Only a process outside a user namespace may map a range of ids, so the shell waits for us.
  const enter = `read -r _ && exec unshare ${NAMESPACES} /bin/sh "$@" 2>&1`;
  const child = new Deno.Command(findRigProgram("unshare")!, {
    args: ["--user", "/bin/sh", "-c", enter, "sh", script, ...command],
    env: { ...env, PATH: rigPath() },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const lifeline = child.stdin.getWriter();
  const ended = child.output();
  try {
    const ours = Deno.readLinkSync("/proc/self/ns/user");
    const theirs = `/proc/${child.pid}/ns/user`;
    await eventually(() => !existsSync(theirs) || Deno.readLinkSync(theirs) !== ours);
    for (const map of ["uid_map", "gid_map"]) {
      await Deno.writeTextFile(`/proc/${child.pid}/${map}`, ID_MAP);
    }
    await lifeline.write(new TextEncoder().encode("\n"));
  } catch {
    await lifeline.close().catch(() => {}); // The shell reads nothing, and ends with a failure.
  }
  const { success, stdout, stderr } = await ended;
  await lifeline.close().catch(() => {});
  return {
    success,
    output: [stdout, stderr].map((part) => new TextDecoder().decode(part)).join(""),
  };
}

/** Throws unless this process is in the rig, with sysctls and cgroups out of reach. */
export function requireIsolation(): void {
  const read = (path: string): string => readFileSync(path, "utf8").trim();
  const mounts = read("/proc/mounts").split("\n").map((line) => line.split(" "));
  const guarded = mounts.filter(([, point, type]) =>
    point === "/proc/sys" || /^cgroup/.test(type!)
  );
  const isolated = read("/proc/self/uid_map").split(/\s+/).join(" ") === ID_MAP &&
    read("/proc/1/cmdline").includes("isolate.sh") &&
    guarded.some(([, point]) => point === "/proc/sys") &&
    guarded.every(([, , , options]) => options!.split(",").includes("ro"));
  if (!isolated) throw new Error("Refusing to start a kubelet outside the rig's namespaces");
}
