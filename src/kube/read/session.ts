import type { Reporter } from "../../report/events.ts";
import type { KubeClient } from "../client/client.ts";
import type { Discovery } from "../client/discovery.ts";
import type { LiveObjects } from "./live.ts";
import type { Memory } from "./verification_cache.ts";

/** What the verbs of one connection share. */
export interface Session {
  readonly client: KubeClient;
  readonly discovery: Discovery;
  readonly live: LiveObjects;
  readonly memory: Memory;
  readonly reporter: Reporter;
  readonly defaultNamespace: string;
}
