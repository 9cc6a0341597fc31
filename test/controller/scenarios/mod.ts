import type { Plane } from "../../support/mod.ts";
import type { Hub } from "../hub.ts";
import type { Cloud } from "../rig/cloud.ts";
import { deployment } from "./deployment.ts";
import { failures } from "./failures.ts";
import { wholeLife } from "./life.ts";
import { management } from "./management.ts";
import { killedDuringCreate, takeover } from "./restarts.ts";
import { rollout } from "./rollout.ts";

export interface Rig {
  hub: Hub;
  cloud: Cloud;
  guest: Plane;
}

export const SCENARIOS: Record<string, (rig: Rig) => Promise<void>> = {
  "a cluster lives from kubectl apply to kubectl delete, and leaks and leaves nothing": wholeLife,
  "a controller that is killed during create follows the same Job again": killedDuringCreate,
  "a second replica takes over, and waits for the delete that the first one started": takeover,
  "each way in which a Job fails gives its own condition": failures,
  "management clusters resolve by short name, and the host's kubeconfig is always new": management,
  "an upgrade that never gets ready stops at the first stage, and its revert goes through": rollout,
  "the Deployment that is shipped reconciles from its pods": deployment,
};
