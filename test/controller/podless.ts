// For the tests that start no Job: a hub whose clusters come from the module in file_cloud.ts.
import { join } from "node:path";
import { PROJECT } from "../support/mod.ts";
import type { Hub } from "./hub.ts";

export const FILE_CLOUD = join(import.meta.dirname!, "file_cloud.ts");
export const driver = { source: "plugin:files" };

export interface FileCloud {
  /** Every operation so far, such as `create dev`. */
  calls(): Promise<string[]>;
  count(call: string): Promise<number>;
  set(file: string, text?: string): Promise<void>;
  unset(file: string): Promise<void>;
}

/** Its clusters are the hub's own plane, in the sandbox's namespace. */
export async function fileCloud(hub: Hub, config: object = {}): Promise<FileCloud> {
  const { box } = hub;
  const directory = box.env.FILE_CLOUD = join(box.root, "cloud");
  const set = (file: string, text = ""): Promise<void> =>
    box.write({ [join(directory, file)]: text });
  const calls = async (): Promise<string[]> =>
    (await box.read(join(directory, "calls"))).split("\n").filter(Boolean);
  await set("calls");
  await set("kubeconfig", await box.read((await box.credentials()).kubeconfig));
  await hub.configure({
    plugins: [FILE_CLOUD, join(PROJECT, "fixtures/plugins/config_map.js")],
    ...config,
  });
  return {
    calls,
    count: async (call) => (await calls()).filter((made) => made === call).length,
    set,
    unset: (file) => box.remove(join(directory, file)),
  };
}
