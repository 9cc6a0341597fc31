import type { Change, KubeObject, Refusal } from "../../../src/plugin/mod.ts";
import type { Checked } from "./compare.ts";

/** What a plan found, and what `apply` needs of it. */
export interface Findings {
  /** The objects that the release should have, against the live ones. */
  comparisons: Checked[];
  /** The same for the objects that it has now. */
  stored: Checked[];
  changes: Change[];
  refusals: Refusal[];
  /** Objects that move into the release from a manifest. */
  adopted: KubeObject[];
  crds: Checked[];
  labels: Record<string, string>;
  /** Helm would use server-side apply. */
  serverSide?: boolean;
}
