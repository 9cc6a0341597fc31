import { readClusterFiles } from "../../repo/named_files.ts";
import { migrate as migrateStates } from "../../state/migrate.ts";
import { unlock as breakLock } from "../../state/unlock.ts";
import type { Cli } from "../cli.ts";

export async function migrate(cli: Cli): Promise<void> {
  const repository = await cli.repository({ skipPlugins: true });
  const defined = (await readClusterFiles(repository)).flatMap(({ name }) => name ?? []);
  const moved = await migrateStates(repository, defined);
  const { backend, remote, prefix } = repository.config.state;
  const place = backend === "git" ? `the branches ${prefix}/* of ${remote}` : "cluster-state/";
  cli.print(
    { backend, moved },
    [
      moved.length > 0
        ? `Moved the state of ${moved.length} cluster(s) to ${place}.`
        : `No state had to be moved to ${place}.`,
      "Commit hyve.yaml and cluster-state/ together, and push them.",
    ].join("\n"),
  );
}

export async function unlock(cli: Cli, cluster: string): Promise<void> {
  const holder = await breakLock(await cli.repository({ skipPlugins: true }), cluster);
  cli.print(
    { cluster, unlocked: holder !== undefined, holder },
    holder === undefined
      ? `Cluster "${cluster}" is not locked.`
      : `Broke the lock on cluster "${cluster}" of ${holder}`,
  );
}
