// A real node for a control plane in the rig: containerd, a kubelet and a scheduler.
import { dirname, join } from "node:path";
import { eventually, type Json, type Plane } from "../../support/mod.ts";
import { Running, succeeded } from "../../support/process.ts";
import { CNI_DIRECTORY, findRigProgram, requireIsolation, rigPath } from "./isolation.ts";

/** Where pods reach servers that the tests start. */
export const POD_GATEWAY = "10.201.0.1";
/** The address of the `kubernetes` Service. */
export const SERVICE_IP = "10.96.0.1";
export const BUSYBOX = "hyve.test/busybox:1";
/** The same tools under this machine's /bin/sh, which on Debian is dash. */
export const DASH = "hyve.test/dash:1";

const NODE_IP = "10.200.0.1";
const HOME = "/var/lib/rig";
const SOCKET = "/run/containerd/containerd.sock";

const CONTAINERD = `
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${BUSYBOX}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
disable_hugetlb_controller = true
containerd.snapshotter = "native"
cni.bin_dir = "${CNI_DIRECTORY}"
cni.conf_dir = "${HOME}/cni"
`;

// The bridge exists already, and is no gateway here, so the plugin has no sysctl to change.
const NETWORK = {
  cniVersion: "0.4.0",
  name: "pods",
  plugins: [{
    type: "bridge",
    bridge: "pods",
    ipam: {
      type: "host-local",
      subnet: "10.201.0.0/16",
      gateway: POD_GATEWAY,
      routes: [{ dst: `${SERVICE_IP}/32`, gw: POD_GATEWAY }],
    },
  }],
};

const KUBELET = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  containerRuntimeEndpoint: `unix://${SOCKET}`,
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  localStorageCapacityIsolation: false,
  evictionHard: {},
  featureGates: { KubeletInUserNamespace: true },
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  volumePluginDir: `${HOME}/volume-plugins`,
  resolvConf: "",
  imageGCHighThresholdPercent: 100,
};

function start(program: string, args: string[]): Running {
  return new Running(findRigProgram(program) ?? program, args, { env: { PATH: rigPath() } });
}

async function write(path: string, content: string | object): Promise<string> {
  await Deno.mkdir(dirname(path), { recursive: true });
  await Deno.writeTextFile(path, typeof content === "string" ? content : JSON.stringify(content));
  return path;
}

/** The daemons end with the rig. */
export async function startNode(plane: Plane): Promise<void> {
  requireIsolation();
  await write(`${HOME}/cni/pods.conflist`, NETWORK);
  const containerd = start("containerd", ["-c", await write(`${HOME}/config.toml`, CONTAINERD)]);
  await containerd.waitFor("containerd successfully booted");
  const root = await busyboxRoot();
  await importImage(BUSYBOX, root, { Cmd: ["sleep", "2147483647"] });
  await Deno.remove(join(root, "bin/sh"));
  await addProgram(root, "/bin/sh", "bin/sh");
  await importImage(DASH, root, {});
  const kubeconfig = `--kubeconfig=${plane.kubeconfig}`;
  start("kube-scheduler", [kubeconfig, "--leader-elect=false", "--secure-port=0"]);
  const kubelet = start("kubelet", [
    kubeconfig,
    `--config=${await write(`${HOME}/kubelet.json`, KUBELET)}`,
    `--node-ip=${NODE_IP}`,
    "--hostname-override=rig",
  ]);
  await eventually(async () => {
    const { status, spec } = await plane.api("GET", "/api/v1/nodes/rig");
    const ready = status.conditions.find(({ type }: Json) => type === "Ready");
    return ready.status === "True" && !spec.taints;
  }).catch(() => {
    throw new Error(`The node did not become ready:\n${kubelet.output.slice(-4000)}`);
  });
}

/** A new directory with a shell and the usual tools, from which to make an image. */
export async function busyboxRoot(): Promise<string> {
  const root = await Deno.makeTempDir({ dir: HOME });
  await Deno.chmod(root, 0o755);
  await Deno.mkdir(join(root, "bin"));
  await Deno.mkdir(join(root, "tmp"));
  await Deno.chmod(join(root, "tmp"), 0o1777);
  await Deno.copyFile(findRigProgram("busybox")!, join(root, "bin/busybox"));
  const { stdout } = await succeeded(start("busybox", ["--list"]).result);
  for (const applet of stdout.split("\n").filter((name) => name && name !== "busybox")) {
    await Deno.symlink("busybox", join(root, "bin", applet));
  }
  return root;
}

/** Copies one of this machine's programs to `path` under `root`, with the libraries that it loads. */
export async function addProgram(root: string, program: string, path: string): Promise<void> {
  const { stdout } = await start("ldd", [program]).result;
  const libraries = [...stdout.matchAll(/\s(\/\S+) \(0x/g)].map(([, file]) => [file, file]);
  for (const [from, to] of [[program, path], ...libraries]) {
    await Deno.mkdir(dirname(join(root, to!)), { recursive: true });
    await Deno.copyFile(from!, join(root, to!));
  }
}

/** Makes a one-layer image of `root`, since the rig reaches no registry. */
export async function importImage(name: string, root: string, config: object): Promise<void> {
  const work = await Deno.makeTempDir({ dir: HOME });
  const run = (program: string, ...args: string[]) => succeeded(start(program, args).result);
  await run("tar", "-C", root, "-cf", `${work}/layer.tar`, ".");
  const digest = (await run("sha256sum", `${work}/layer.tar`)).stdout.slice(0, 64);
  await write(`${work}/config.json`, {
    os: "linux",
    architecture: Deno.build.arch === "aarch64" ? "arm64" : "amd64",
    config: { Env: ["PATH=/usr/local/bin:/bin"], ...config },
    rootfs: { type: "layers", diff_ids: [`sha256:${digest}`] },
  });
  await write(`${work}/manifest.json`, [
    { Config: "config.json", RepoTags: [name], Layers: ["layer.tar"] },
  ]);
  const archive = `${work}/image.tar`;
  await run("tar", "-C", work, "-cf", archive, "manifest.json", "config.json", "layer.tar");
  await run(
    "ctr",
    "-a",
    SOCKET,
    "-n",
    "k8s.io",
    "images",
    "import",
    "--snapshotter=native",
    archive,
  );
  await Deno.remove(work, { recursive: true });
}
