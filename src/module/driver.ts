import { suggest } from "../input/nearest.ts";
import type { Cluster } from "../model/cluster.ts";
import { HyveError } from "../model/errors.ts";
import { hint, joinHints, setting } from "../model/hints.ts";
import type { Module } from "../plugin/mod.ts";
import type { Driver, DriverHost } from "./contract.ts";
import { ModuleFiles } from "./module_files.ts";
import { pluginDriver } from "./plugin_driver.ts";
import { scriptDriver } from "./script_driver.ts";

const PLUGIN_PREFIX = "plugin:";

/** Finds a cluster's module. It runs nothing. */
export async function loadDriver(cluster: Cluster, host: DriverHost): Promise<Driver> {
  const driver = await chooseDriver(cluster, host);
  return cluster.primary ? { ...driver, provisions: false } : driver;
}

async function chooseDriver(cluster: Cluster, host: DriverHost): Promise<Driver> {
  if (!cluster.driver) return pluginDriver(hostModule(host), "the host", cluster, host);
  const { source } = cluster.driver;
  if (source.startsWith(PLUGIN_PREFIX)) {
    return pluginDriver(pluginModule(source, host), source, cluster, host);
  }
  const directory = await host.moduleDirectory(cluster.driver);
  return scriptDriver(await ModuleFiles.open(directory, source, host.registry), cluster, host);
}

function pluginModule(source: string, { registry }: DriverHost): Module {
  const module = registry.modules.get(source.slice(PLUGIN_PREFIX.length));
  if (module) return module.definition;
  const known = [...registry.modules.keys()].map((name) => PLUGIN_PREFIX + name);
  throw new HyveError(`No plugin supplies the module "${source}"`, {
    hint: joinHints([suggest(source, known), hint`Or add its plugin to ${setting("plugins")}.`]),
  });
}

/** A `primary` without a driver is the cluster that the controller runs in. */
function hostModule({ executor }: DriverHost): Module {
  return {
    name: "host",
    async auth() {
      if (executor.hostKubeconfig) return { kubeconfig: await executor.hostKubeconfig() };
      throw new Error(
        `only the controller can reach a primary without a driver; ` +
          `give it one, such as plugin:kubeconfig`,
      );
    },
  };
}
