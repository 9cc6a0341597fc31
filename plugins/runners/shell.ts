import type { Plugin } from "../../src/plugin/mod.ts";

/** `create.sh`, or a bare `create`: the file is the script. */
export default {
  api: 1,
  name: "shell",
  setup({ runner }) {
    for (const extension of [".sh", ""]) runner({ extension, script: () => ({}) });
  },
} satisfies Plugin;
