// What a namespace's cycles are given of the controller's machine.
import { Buffer } from "node:buffer";
import { join } from "node:path";
import type { Variables } from "../../model/config.ts";
import { makePrivateDirectory } from "../../system/files.ts";
import { toolsDirectory } from "../../system/programs.ts";
import { ENVIRONMENT_SECRET, pathOf } from "../objects/names.ts";
import type { Runtime } from "../settings.ts";

/** How programs are found and the network is reached. Credentials are not among these. */
const SHARED = /^(PATH|TMPDIR|(HTTPS?|NO|ALL)_PROXY|SSL_CERT_(FILE|DIR))$/i;
const GIT_SETTINGS = /^GIT_(CONFIG_\w+|SSL_CA(INFO|PATH))$/;
/** With these, kubectl and Helm could fall back on the controller's own access. */
const HOST_ACCESS = /^(KUBECONFIG|KUBERNETES_\w+)$/;

export interface Tenancy {
  /** The namespace's Secret, and nothing of the controller's own environment. */
  variables: Variables;
  /** For kubectl and Helm. Never the Secret's, whose PATH or LD_PRELOAD would run code here. */
  toolVariables: Variables;
  gitVariables: Variables;
  /** Where commands run. A tenant's is empty. */
  root: string;
  /** Private to the namespace, since a warm cache asks for no credentials. */
  directory: string;
}

export async function tenancyOf(namespace: string, runtime: Runtime): Promise<Tenancy> {
  const { host, variables: own } = runtime;
  const path = pathOf("Secret", namespace, ENVIRONMENT_SECRET);
  const secret = await host.client.get<{ data?: Variables }>(path);
  const variables = Object.fromEntries(
    Object.entries(secret?.data ?? {}).map((
      [name, data],
    ) => [name, Buffer.from(data, "base64").toString()]),
  );
  const token: Variables = variables.GITHUB_TOKEN ? { GITHUB_TOKEN: variables.GITHUB_TOKEN } : {};
  const directory = join(runtime.directory, namespace);
  if (namespace === host.namespace) {
    const toolVariables = pick(own, (name) => !HOST_ACCESS.test(name));
    const gitVariables = { ...toolVariables, ...token };
    return { variables, toolVariables, gitVariables, root: runtime.root, directory };
  }

  const [root, home] = [join(directory, "root"), join(directory, "home")];
  await Promise.all([root, home].map(makePrivateDirectory));
  const base = {
    ...pick(own, (name) => SHARED.test(name)),
    HOME: home,
    HYVE_TOOLS: toolsDirectory(own),
  };
  return {
    variables,
    // kustomize runs git for a remote base, and file:// would reach the controller's disk.
    toolVariables: { ...base, GIT_ALLOW_PROTOCOL: "https" },
    gitVariables: { ...base, ...gitSettings(own), ...token },
    root,
    directory,
  };
}

/** The controller's git configuration, such as its mirrors, less its credential helpers. */
function gitSettings(own: Variables): Variables {
  const count = Number(own.GIT_CONFIG_COUNT) || 0;
  return {
    GIT_CONFIG_GLOBAL: join(own.HOME ?? "/", ".gitconfig"),
    ...pick(own, (name) => GIT_SETTINGS.test(name)),
    GIT_CONFIG_COUNT: String(count + 1),
    [`GIT_CONFIG_KEY_${count}`]: "credential.helper",
    [`GIT_CONFIG_VALUE_${count}`]: "",
  };
}

function pick(variables: Variables, wanted: (name: string) => boolean): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => wanted(name)));
}
