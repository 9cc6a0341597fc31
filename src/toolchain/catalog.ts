/** In the words of Go, which all of these makers use. */
export interface Platform {
  os: string;
  arch: "amd64" | "arm64";
}

/** A file that a tool's makers publish. */
export interface Release {
  url: string;
  /** A file with its SHA-256, alone or as `sha256sum` lists it. */
  checksums: string;
  /** The program's path in the archive. Without it, the file is the program. */
  member?: string;
}

export interface Tool {
  /** What it is installed as. */
  name: string;
  version: string;
  /** The conda-forge package, and the program in its `bin`. */
  conda: { package: string; program: string };
  /** Gives nothing where the makers publish no build. */
  release(platform: Platform): Release | undefined;
}

const KUBERNETES = "1.34.3";
const ETCD = "3.4.16";
const SOPS = "3.13.1";

export function kubernetesTool(name: string, part: "client" | "server" | "node"): Tool {
  return {
    name,
    version: KUBERNETES,
    conda: { package: `kubernetes-${part}`, program: name },
    release({ os, arch }) {
      if (os !== "linux" && part !== "client") return undefined;
      const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${os}/${arch}/${name}`;
      return { url, checksums: `${url}.sha256` };
    },
  };
}

export function helmTool(name: string, version: string): Tool {
  return {
    name,
    version,
    conda: { package: "kubernetes-helm", program: "helm" },
    release({ os, arch }) {
      const url = `https://get.helm.sh/helm-v${version}-${os}-${arch}.tar.gz`;
      return { url, checksums: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
    },
  };
}

const etcd: Tool = {
  name: "etcd",
  version: ETCD,
  conda: { package: "etcd", program: "etcd" },
  release({ os, arch }) {
    if (os !== "linux") return undefined;
    const assets = `https://github.com/etcd-io/etcd/releases/download/v${ETCD}`;
    const folder = `etcd-v${ETCD}-${os}-${arch}`;
    return {
      url: `${assets}/${folder}.tar.gz`,
      checksums: `${assets}/SHA256SUMS`,
      member: `${folder}/etcd`,
    };
  },
};

const sops: Tool = {
  name: "sops",
  version: SOPS,
  conda: { package: "go-sops", program: "sops" },
  release({ os, arch }) {
    const stem = `https://github.com/getsops/sops/releases/download/v${SOPS}/sops-v${SOPS}`;
    return { url: `${stem}.${os}.${arch}`, checksums: `${stem}.checksums.txt` };
  },
};

/** What Hyve and the `local` module run. */
export const TOOLS: readonly Tool[] = [
  kubernetesTool("kubectl", "client"),
  helmTool("helm", "4.2.0"),
  sops,
  etcd,
  kubernetesTool("kube-apiserver", "server"),
  kubernetesTool("kube-controller-manager", "server"),
];

export const THIS_PLATFORM: Platform = {
  os: Deno.build.os,
  arch: Deno.build.arch === "aarch64" ? "arm64" : "amd64",
};

export function describeTool({ name, version }: Tool): string {
  return `${name} ${version}`;
}
