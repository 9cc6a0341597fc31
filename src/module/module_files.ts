import { join } from "node:path";
import { Document, parseDocument, readDocument, type Warn } from "../input/document.ts";
import { suggest } from "../input/nearest.ts";
import { decodeText, hasByteOrderMark, readBytes } from "../input/text.ts";
import { HyveError, type Problem } from "../model/errors.ts";
import { type ModuleManifest, moduleSchema } from "../model/module.ts";
import type { Operation, OperationScript, Runner } from "../plugin/mod.ts";
import type { Registry } from "../plugin/registry.ts";
import { refuseMethod } from "./credentials.ts";
import type { Script } from "./executor.ts";

export type Prepared = Pick<Script, "body"> & Omit<OperationScript, "text">;

/** A module's directory: its manifest, and the file of each operation. */
export class ModuleFiles {
  private constructor(
    readonly directory: string,
    private readonly source: string,
    private readonly names: ReadonlySet<string>,
    private readonly runners: readonly Runner[],
    readonly manifest: ModuleManifest,
    readonly warnings: readonly Problem[],
  ) {}

  /** `source` names the module in messages. */
  static async open(directory: string, source: string, registry: Registry): Promise<ModuleFiles> {
    const entries = await Array.fromAsync(Deno.readDir(directory));
    const names = new Set(entries.filter((entry) => !entry.isDirectory).map(({ name }) => name));
    const name = ["module.yaml", "module.yml"].find((candidate) => names.has(candidate));
    if (!name) {
      throw new HyveError(`The module "${source}" has no module.yaml`, {
        hint: `Check driver.source. "hyve module init NAME" writes a new module.`,
      });
    }
    const warnings: Problem[] = [];
    const warn: Warn = (problem) => warnings.push(problem);
    const origin = originOf(source, name);
    const manifest = await readDocument(join(directory, name), origin, moduleSchema, warn);
    const runners = [...registry.runners.values()].map(({ definition }) => definition);
    return new ModuleFiles(directory, source, names, runners, manifest, warnings);
  }

  /** `<op>.yaml`, else `<op>.sh`, else a form that a plugin adds, else a bare `<op>`. */
  fileOf(operation: Operation): string | undefined {
    const added = this.runners.map(({ extension }) => extension).filter(Boolean);
    return [".yaml", ".yml", ".sh", ...added, ""]
      .map((extension) => operation + extension)
      .find((name) => this.names.has(name));
  }

  /** Has a runner turn the operation's file into a script. `undefined` if there is no file. */
  async prepare(operation: Operation, warn: Warn, method?: string): Promise<Prepared | undefined> {
    const name = this.fileOf(operation);
    if (name === undefined) return undefined;
    const origin = originOf(this.source, name);
    const bytes = await readBytes(join(this.directory, name), origin);
    if (!bytes) throw new HyveError(`Cannot read ${origin}: no such file`);
    const extension = name.slice(operation.length).replace(/^\.yml$/, ".yaml");
    // The shell does not care how a comment is encoded, so neither do we.
    const saved = decodeText(bytes, origin, { fatal: extension === ".yaml" });
    const text = saved.replaceAll("\r\n", "\n");
    const { text: script, ...traits } = await this.#runnerFor(extension, text, origin).script({
      operation,
      name,
      text,
      method,
      parse: (schema) => parseDocument(text, origin, schema, warn),
    });
    if (script !== undefined) return { body: { text: script }, ...traits };
    refuseMethod(method, origin);
    // The shell cannot run a file as Windows saved it, so it gets the clean text instead.
    const clean = text === saved && !hasByteOrderMark(bytes);
    return { body: clean ? { file: name } : { text }, ...traits };
  }

  #runnerFor(extension: string, text: string, origin: string): Runner {
    const runners = this.runners.filter((runner) => runner.extension === extension);
    const general = runners.find((runner) => runner.kind === undefined);
    if (general && runners.length === 1) return general;
    const document = new Document(text, origin);
    const kind = document.text(["kind"]);
    const runner = runners.find((runner) => runner.kind === kind) ?? general;
    if (runner) return runner;
    throw new HyveError(kind ? `No runner knows the kind "${kind}"` : `"kind" is missing`, {
      location: document.locate(["kind"]),
      hint: suggest(kind ?? "", runners.map((runner) => runner.kind!)),
    });
  }
}

function originOf(source: string, name: string): string {
  return `${source.replace(/^\.\/|\/+$/g, "")}/${name}`;
}
