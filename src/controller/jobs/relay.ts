import { credentialsOf, parseKubeconfig } from "../../kube/kubeconfig/kubeconfig.ts";
import { DEFAULT_TIMEOUTS, type Variables } from "../../model/config.ts";
import { HyveError } from "../../model/errors.ts";
import type { Script } from "../../module/executor.ts";
import { streamProcess } from "../../system/process.ts";
import { CONTAINER, type Job } from "./job.ts";
import { INPUT } from "./payload.ts";

const MOST_BYTES = 2 << 20;

export interface Relayed {
  kubeconfig: string;
  /** The last lines that auth printed. */
  output: string;
}

/**
 * Fetches what auth wrote straight from its container. Through a log or a termination message, it
 * would be shown to everyone who may look at pods. `env` is that of kubectl on the host.
 */
export async function relay(
  { metadata: { name, namespace } }: Job,
  pod: string,
  { signal, reporter }: Script,
  env: Variables,
): Promise<Relayed> {
  const target = [pod, `--namespace=${namespace}`, `--container=${CONTAINER}`];
  const [stdout, stderr] = [bounded(), bounded()];
  const code = await streamProcess(
    ["kubectl", "exec", ...target, "--", "/bin/sh", `${INPUT}/run`, name, "relay"],
    { env, signal, timeoutMs: DEFAULT_TIMEOUTS.api, onStdout: stdout.add, onStderr: stderr.add },
  );
  const [output = "", kubeconfig] = (await stdout.text()).split(`\n${name} kubeconfig\n`);
  if (code !== 0 || kubeconfig === undefined) {
    throw new HyveError(`Cannot fetch the kubeconfig from the pod ${pod}`, {
      detail: (await stderr.text()).trim(),
      hint: 'The controller must be able to use "kubectl exec" on its Jobs.',
    });
  }
  try {
    for (const value of credentialsOf(parseKubeconfig(kubeconfig, ""))) reporter.conceal(value);
  } catch {
    reporter.conceal(kubeconfig); // Whoever uses it reports that it is malformed.
  }
  return { kubeconfig, output: output.trim() };
}

function bounded(): { add(chunk: Uint8Array): void; text(): Promise<string> } {
  const chunks: Uint8Array[] = [];
  let size = 0;
  return {
    add(chunk): void {
      chunks.push(chunk);
      if ((size += chunk.length) <= MOST_BYTES) return;
      throw new HyveError(`auth wrote more than ${MOST_BYTES >> 20} MB`);
    },
    text: () => new Blob(chunks as BlobPart[]).text(),
  };
}
