import type { OperationFile, OperationScript, Plugin, PluginHost } from "../../src/plugin/mod.ts";

interface Method {
  name: string;
  deps?: string[];
  auth: { script: string };
  exports?: string;
  verify?: string;
}

/**
 * A variable dies with its shell, so the shell itself must save it. `exit` is aliased and not
 * trapped, since a script may set a trap of its own.
 */
const KEEPER_PROLOGUE = [
  `unset KEEPER_KUBECONFIG; _hyve_file=$KUBECONFIG`,
  `_hyve_exit() { { set +x -- "\${1-$?}"; } 2>/dev/null`,
  `[ -s "$_hyve_file" ] || printf %s "\${KEEPER_KUBECONFIG-}" >|"$_hyve_file"`,
  `\\exit "$1"; }`,
  `alias exit=_hyve_exit`,
].join("; ");

/** A script that wrote to neither place must not be verified against the user's own context. */
const VERIFY_PROLOGUE = `_hyve_status=$?; [ $_hyve_status = 0 ] || exit $_hyve_status
if [ ! -s "$KUBECONFIG" ]; then
  [ "$HOME/.kube/config" -nt "$KUBECONFIG" ] || exit 0
  KUBECONFIG=$HOME/.kube/config
fi`;

/** `auth.yaml` of `kind: ClusterAuth`: named methods, or the older `bootstrap` and `verify`. */
export default {
  api: 1,
  name: "cluster-auth",
  setup({ z, runner }) {
    let schema: ReturnType<typeof authSchema> | undefined;
    runner({
      extension: ".yaml",
      kind: "ClusterAuth",
      script(file) {
        if (file.operation !== "auth") {
          throw new Error(`${file.name} has kind ClusterAuth, which is only for auth.yaml`);
        }
        const { methods, bootstrap, verify, exports } = file.parse(schema ??= authSchema(z)).spec;
        const legacy = bootstrap &&
          { name: "default", auth: bootstrap, exports, verify: verify?.command };
        return toScript(choose(methods?.length || !legacy ? methods ?? [] : [legacy], file));
      },
    });
  },
} satisfies Plugin;

function authSchema(z: PluginHost["z"]) {
  const description = z.string().optional();
  const script = z.object({ script: z.string().min(1), description });
  const exports = z.enum(["KUBECONFIG", "KEEPER_KUBECONFIG", ""]).optional();
  const method = z.object({
    name: z.string().min(1),
    description,
    deps: z.array(z.string()).optional(),
    auth: script,
    exports,
  });
  return z.looseObject({
    spec: z.object({
      description,
      methods: z.array(method).refine(
        (methods) => new Set(methods.map(({ name }) => name)).size === methods.length,
        "two methods have the same name",
      ).optional(),
      bootstrap: script.optional(),
      verify: z.object({ command: z.string().optional(), description }).optional(),
      exports,
    }).refine(
      ({ methods, bootstrap }) => methods?.length || bootstrap,
      `needs "methods", or "bootstrap.script"`,
    ),
  });
}

function choose(methods: Method[], { method, name }: OperationFile): Method {
  const chosen = methods.find((candidate) => method === undefined || candidate.name === method);
  if (chosen) return chosen;
  const names = methods.map((candidate) => candidate.name).join(", ");
  throw new Error(`${name} has no auth method "${method}"; its methods are: ${names}`);
}

function toScript({ auth, deps, exports, verify }: Method): OperationScript {
  const keeper = exports === "KEEPER_KUBECONFIG";
  const script = keeper ? `${auth.script}\n\n_hyve_exit` : auth.script;
  const lines = keeper ? [KEEPER_PROLOGUE] : [];
  // A subshell, so that the script's `exit 0` does not skip the check.
  if (verify) lines.push(`( :; ${script}\n\n)`, VERIFY_PROLOGUE, verify);
  else lines.push(script);
  return { text: `${lines.join("\n")}\n`, deps, exportsKubeconfig: Boolean(exports) };
}
