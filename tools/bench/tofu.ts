// OpenTofu, with the kubernetes and helm providers, as a peer.
import { join } from "node:path";
import type { Sandbox } from "../../test/support/mod.ts";
import { installOpenTofu } from "../dev_tools.ts";
import type { Contender } from "./race.ts";
import { objectsOf, TOKEN, untilQuiet, writeWorkload } from "./workload.ts";

export async function tofu(box: Sandbox): Promise<Contender> {
  const prefix = await installOpenTofu();
  if (!prefix) throw new Error("OpenTofu and its providers come from conda-forge: get micromamba");
  const { apps, releases, secrets } = await writeWorkload(box);
  const { namespace } = box;
  const access = { config_path: box.env.KUBECONFIG };
  const manifests = apps.flatMap(objectsOf).map(({ metadata, ...object }) => [
    `${object.kind}-${metadata.name}`,
    { manifest: { ...object, metadata: { ...metadata, namespace } } },
  ]);
  const byName = (names: string[], resource: (name: string) => object): object =>
    Object.fromEntries(names.map((name) => [name, resource(name)]));
  // The providers are filed under the registry that published them, which is not OpenTofu's default.
  const plugins = join(prefix, "plugins");
  const [registry] = Deno.readDirSync(plugins);
  const source = (name: string): object => ({ source: `${registry?.name}/hashicorp/${name}` });
  await box.write({
    "main.tf.json": JSON.stringify({
      terraform: { required_providers: byName(["kubernetes", "helm"], source) },
      provider: { kubernetes: access, helm: { kubernetes: access } },
      resource: {
        kubernetes_manifest: Object.fromEntries(manifests),
        helm_release: byName(
          releases,
          (name) => ({ name, namespace, chart: "./chart", wait: false }),
        ),
        kubernetes_secret_v1: byName(
          secrets,
          (name) => ({ metadata: { name, namespace }, data: { TOKEN } }),
        ),
      },
    }),
  });
  box.env.CHECKPOINT_DISABLE = "1";
  const program = join(prefix, "bin/tofu");
  await box.run(program, ["init", `-plugin-dir=${plugins}`]);
  await box.run(program, ["apply", "-auto-approve"]);
  await untilQuiet(box);
  const command = [program, "plan", "-detailed-exitcode"];
  return { name: "tofu plan", box, command, mostRounds: 1 };
}
