// With `auth-provider: oidc`, kubectl saves each new refresh token in the kubeconfig that it read,
// and the old one may stop working. A copy of such a user would log the original out. So a copy
// holds no token, and has kubectl get one through the user's own files.
import { resolve } from "node:path";
import type { Kubeconfig } from "../kube/contract.ts";
import { at, omit } from "../kube/json.ts";
import { HomeKubeconfig } from "../kube/kubeconfig/home.ts";
import {
  type Entries,
  type Fields,
  parseKubeconfig,
  resolveContext,
  toKubeconfig,
} from "../kube/kubeconfig/kubeconfig.ts";
import type { Variables } from "../model/config.ts";

/**
 * A credential plugin. `$1` is a list of files, `$2` a context in them, and `$3` the user's file.
 * One kubectl refreshes at a time, and the lock of one that was killed counts for 20 seconds.
 * kubectl refreshes a token with less than 10 seconds left, so ours is asked for again by then.
 */
const PLUGIN = `export KUBECONFIG="$1"
lock=$3.hyve-lock tries=0
until mkdir "$lock" 2>/dev/null || [ ! -w "\${3%/*}" ] || [ $((tries += 1)) -gt 200 ]; do
  sleep 0.1
done
trap 'rmdir "$lock" 2>/dev/null' EXIT
trap 'exit 1' INT TERM
kubectl --context="$2" --request-timeout=10s get --raw=/version >/dev/null
expiry=$(date -u -d '+9 seconds' +%FT%TZ 2>/dev/null || date -u -v+9S +%FT%TZ 2>/dev/null)
token=$(kubectl --context="$2" config view --minify --raw \\
  --output='jsonpath={.users[0].user.auth-provider.config.id-token}') || exit
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
  "status": {"token": "%s"%s}}' "$token" "\${expiry:+, \\"expirationTimestamp\\": \\"$expiry\\"}"`;

export interface KubeconfigFile {
  path: string;
  entries: Entries;
}

/** The files of a list such as `$KUBECONFIG`, less those that cannot be read. */
export async function readKubeconfigs(list: string, cwd: string): Promise<KubeconfigFile[]> {
  const paths = list.split(":").filter(Boolean).map((path) => resolve(cwd, path));
  const files = await Promise.all(
    paths.map((path) =>
      Deno.readTextFile(path).then((text) => [{ path, entries: parseKubeconfig(text, path) }])
        .catch(() => [])
    ),
  );
  return files.flat();
}

/** The user `name` of `files` in a form that may be copied. `undefined` if it may be as it is. */
export function sharedUser(files: readonly KubeconfigFile[], name: string): Fields | undefined {
  const file = files.find(({ entries }) => entries.user.has(name));
  const user = file?.entries.user.get(name);
  const [context] = files.flatMap(({ entries }) => [...entries.context])
    .find(([, fields]) => fields.user === name) ?? [];
  if (!file || !user || !refreshTokenOf(user) || context === undefined) return undefined;
  const args = ["-c", PLUGIN, "sh", files.map(({ path }) => path).join(":"), context, file.path];
  const apiVersion = "client.authentication.k8s.io/v1";
  return { exec: { apiVersion, command: "/bin/sh", args, interactiveMode: "Never" } };
}

/** Finds the file from which auth copied a login, by its refresh token. */
export class SharedLogins {
  /** Every token seen, since another cluster may have used up the one that auth read. */
  readonly #byToken = new Map<unknown, Fields>();

  constructor(private readonly variables: Variables, private readonly root: string) {}

  /** `path` is a file to look in before the usual ones. */
  async share(kubeconfig: Kubeconfig, path = ""): Promise<Kubeconfig> {
    if (!kubeconfig.text.includes("refresh-token")) return kubeconfig;
    const { variables, root } = this;
    const given = path.replace(/^~(?=\/)/, () => variables.HOME ?? "");
    for (const list of [variables.KUBECONFIG ?? "", new HomeKubeconfig(variables).path, given]) {
      const files = await readKubeconfigs(list, root);
      for (const [name, user] of files.flatMap(({ entries }) => [...entries.user])) {
        const shared = sharedUser(files, name);
        if (shared) this.#byToken.set(refreshTokenOf(user), shared);
      }
    }
    const entries = parseKubeconfig(kubeconfig.text, "the kubeconfig");
    const access = resolveContext(entries, entries.current!)!;
    const shared = refreshTokenOf(access.user) && this.#byToken.get(refreshTokenOf(access.user));
    if (!shared) return kubeconfig;
    return toKubeconfig(entries.current!, { ...access, user: withLogin(access.user, shared) });
  }
}

export function withLogin(user: Fields, shared: Fields | undefined): Fields {
  return shared ? { ...omit(user, ["auth-provider"]), ...shared } : user;
}

function refreshTokenOf(user: Fields): string | undefined {
  const token = at(user, "auth-provider", "config", "refresh-token");
  return typeof token === "string" ? token : undefined;
}
