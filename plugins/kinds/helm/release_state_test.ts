import assert from "node:assert/strict";
import type { Revision } from "./release.ts";
import {
  ATTEMPT_LABEL,
  CHART_LABEL,
  classify,
  DESCRIPTION,
  type Expectation,
  type ReleaseState,
} from "./release_state.ts";

const EXPECTED = { chartDigest: "abc", configChanged: false, attempt: undefined, recover: false };

function revision(status: string, description: string = DESCRIPTION): Revision {
  const labels = { [CHART_LABEL]: "abc", [ATTEMPT_LABEL]: "mine" };
  return {
    version: 5,
    info: { status, description, last_deployed: "2030-01-01T00:00:00.123456789Z" },
    chart: { metadata: { name: "web", version: "1.0.0" } },
    secret: { apiVersion: "v1", kind: "Secret", metadata: { name: "record", labels } },
  };
}

const attempt = (id: string, number: number) => ({ attempt: { id, revisions: [number] } });

const SITUATIONS: Record<
  string,
  [Revision | undefined, Partial<Expectation>, ReleaseState["state"]]
> = {
  "no release": [undefined, {}, "absent"],
  "uninstalled with its history kept": [revision("uninstalled"), {}, "absent"],
  "deployed as declared": [revision("deployed"), {}, "current"],
  "rolled back to a revision as declared": [revision("deployed", "Rollback to 4"), {}, "current"],
  "upgraded by hand": [revision("deployed", "Upgrade complete"), {}, "outdated"],
  "of another chart": [revision("deployed"), { chartDigest: "def" }, "outdated"],
  "with other values": [revision("deployed"), { configChanged: true }, "outdated"],
  "failed": [revision("failed"), {}, "broken"],
  "pending, with no attempt of ours": [revision("pending-install"), {}, "busy"],
  "pending from our attempt": [revision("pending-upgrade"), attempt("mine", 5), "broken"],
  "pending after our attempt": [revision("pending-upgrade"), attempt("mine", 4), "busy"],
  "pending in our attempt's place": [revision("pending-upgrade"), attempt("other", 5), "busy"],
  "pending from a rollback": [revision("pending-rollback"), attempt("other", 5), "busy"],
  "half uninstalled": [revision("uninstalling"), {}, "busy"],
  "pending, with leave to recover": [revision("pending-upgrade"), { recover: true }, "broken"],
};

Deno.test("a release is classified by its latest revision", () => {
  for (const [name, [latest, expected, state]] of Object.entries(SITUATIONS)) {
    assert.equal(classify(latest, { ...EXPECTED, ...expected }).state, state, name);
  }
});

Deno.test("someone else's pending revision is reported with its age", () => {
  const { reason } = classify(
    revision("pending-upgrade"),
    EXPECTED,
    Date.UTC(2030, 0, 1, 0, 12, 5),
  );
  assert.match(reason, /revision 5 has been pending-upgrade for 12m/);
});
