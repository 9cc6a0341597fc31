import { join } from "node:path";
import type { Json } from "./process.ts";
import type { Sandbox } from "./sandbox.ts";

type Operation = "status" | "create" | "delete" | "scale" | "auth";

const OPERATIONS: Record<Operation, string> = {
  status: `echo "HYVE_CLUSTER_STATUS=$(cat "$status" 2>/dev/null || echo NOT_FOUND)"`,
  create: `echo "HYVE_CLUSTER_ID=id-$HYVE_CLUSTER_NAME"\necho ACTIVE >"$status"`,
  delete: `rm -f "$status"`,
  scale: "",
  auth: `cat "$kubeconfig" >"$KUBECONFIG"`,
};

/**
 * A shell module in `modules/cloud`. Create outputs `HYVE_CLUSTER_ID=id-NAME` and is ACTIVE at
 * once; auth gives the sandbox's kubeconfig. All that it remembers is outside the repository.
 */
export class FakeCloud {
  readonly driver = { source: "./modules/cloud" };
  /** The file behind `calls`. A hook can add itself: `echo "onCreate dev" >>${cloud.log}`. */
  readonly log: string;
  readonly directory: string;

  constructor(private readonly box: Sandbox) {
    this.directory = join(box.root, "cloud");
    this.log = join(this.directory, "calls");
  }

  /** Writes the definition of a cluster in this cloud. */
  cluster(name: string, spec: Json = {}, metadata?: object): Promise<void> {
    return this.box.cluster(name, { driver: this.driver, ...spec }, metadata);
  }

  /** Gives the operations run since it was last asked, such as `["status dev", "create dev"]`. */
  async calls(): Promise<string[]> {
    const text = await this.box.read(this.log);
    await this.box.write({ [this.log]: "" });
    return text.split("\n").filter(Boolean);
  }

  /** The environment of the cluster's latest `operation`. */
  async env(operation: Operation, cluster: string): Promise<Record<string, string>> {
    const text = await this.box.read(join(this.directory, `${cluster}.${operation}.env`));
    return Object.fromEntries([...text.matchAll(/^(\w+)=(.*)$/gm)].map((match) => match.slice(1)));
  }

  setStatus(cluster: string, status: string): Promise<void> {
    return this.box.write({ [join(this.directory, `${cluster}.status`)]: `${status}\n` });
  }

  /**
   * Runs `script` before the operation's own work, or in its place if it exits; `""` undoes that.
   * `$status` is the file with the cluster's status: `echo CREATING >"$status"; exit 0`.
   */
  inject(operation: Operation, script: string): Promise<void> {
    return this.box.write({ [join(this.directory, `${operation}.injected`)]: script });
  }
}

export async function fakeCloud(box: Sandbox): Promise<FakeCloud> {
  const cloud = new FakeCloud(box);
  const { kubeconfig } = await box.credentials();
  const script = (operation: string, work: string): string =>
    `set -e
cloud='${cloud.directory}' kubeconfig='${kubeconfig}'
status=$cloud/$HYVE_CLUSTER_NAME.status
echo "${operation} $HYVE_CLUSTER_NAME" >>"$cloud/calls"
env >"$cloud/$HYVE_CLUSTER_NAME.${operation}.env"
if [ -f "$cloud/${operation}.injected" ]; then . "$cloud/${operation}.injected"; fi
${work}
`;
  await box.write({
    [cloud.log]: "",
    "modules/cloud/module.yaml": { apiVersion: "v1", kind: "Module", metadata: { name: "cloud" } },
  });
  for (const [operation, work] of Object.entries(OPERATIONS)) {
    await box.write({ [`modules/cloud/${operation}.sh`]: script(operation, work) });
  }
  return cloud;
}
