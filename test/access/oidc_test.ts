import assert from "node:assert/strict";
import { join } from "node:path";
import { writeChart } from "../kinds/charts.ts";
import { sandbox } from "../support/mod.ts";

/** kubectl reads only the expiry of a token, so the test's can be unsigned. */
const EXPIRED = ["{}", `{"exp": 1}`, "-"].map((part) => btoa(part).replaceAll("=", "")).join(".");

Deno.test("an OIDC login whose refresh tokens work once goes on working for kubectl", async () => {
  await using box = await sandbox();
  const { kubeconfig } = await box.credentials();
  // A ServiceAccount's token has the form of an ID token, and the API server accepts it.
  await box.kubectl(["create", "serviceaccount", "ann"]);
  const account = `--serviceaccount=${box.namespace}:ann`;
  await box.kubectl(["create", "rolebinding", "ann", "--clusterrole=cluster-admin", account]);
  const idToken = (await box.kubectl(["create", "token", "ann"])).trim();

  let [issued, refused] = [0, 0];
  await using issuer = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    async (req) => {
      if (req.method === "GET") {
        return Response.json({
          token_endpoint: new URL("/token", req.url),
        });
      }
      if ((await req.formData()).get("refresh_token") !== `refresh-${issued}`) {
        refused++;
        return Response.json({ error: "invalid_grant" }, { status: 400 });
      }
      const tokens = { access_token: "a", id_token: idToken, refresh_token: `refresh-${++issued}` };
      return Response.json(tokens);
    },
  );
  const home = join(box.home, ".kube/config");
  const login = {
    "client-id": "kubernetes",
    "idp-issuer-url": `http://127.0.0.1:${issuer.addr.port}`,
    "refresh-token": "refresh-0",
  };
  const users = [{ name: "test", user: { "auth-provider": { name: "oidc", config: login } } }];
  await box.write({ [home]: { ...await box.readYaml(kubeconfig), users } });
  const expire = () =>
    box.run("kubectl", [
      "config",
      "set-credentials",
      "test",
      `--auth-provider-arg=id-token=${EXPIRED}`,
    ]);

  await writeChart(box, "chart");
  for (const name of ["one", "two"]) {
    const resources = [{ name, helm: { chart: "./chart" } }];
    await box.cluster(name, { params: { path: home }, resources });
  }
  await expire();
  await box.ok(["reconcile"]);

  // A module's script may use a context by name.
  await box.write({
    "module/module.yaml": { apiVersion: "v1", kind: "Module", metadata: { name: "m" } },
    "module/status.sh": "kubectl --context test get secrets && echo HYVE_CLUSTER_STATUS=ACTIVE\n",
    "module/auth.sh": `cp ~/.kube/config "$KUBECONFIG"\n`,
  });
  await box.cluster("three", { driver: { source: "./module" } });
  await expire();
  await box.ok(["reconcile", "three"]);

  await expire();
  await box.run("kubectl", ["get", "configmap", "one", "two"]);
  assert.deepEqual({ issued, refused }, { issued: 3, refused: 0 });
});
