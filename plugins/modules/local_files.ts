import auth from "./local/auth.sh" with { type: "text" };
import common from "./local/common.sh" with { type: "text" };
import create from "./local/create.sh" with { type: "text" };
import remove from "./local/delete.sh" with { type: "text" };
import module from "./local/module.yaml" with { type: "text" };
import readme from "./local/README.md" with { type: "text" };
import scale from "./local/scale.sh" with { type: "text" };
import status from "./local/status.sh" with { type: "text" };

/** The `local` module by file name, as `hyve init` copies it into a repository. */
export const localModule: Readonly<Record<string, string>> = {
  "README.md": readme,
  "auth.sh": auth,
  "common.sh": common,
  "create.sh": create,
  "delete.sh": remove,
  "module.yaml": module,
  "scale.sh": scale,
  "status.sh": status,
};
