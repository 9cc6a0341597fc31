import { join } from "node:path";
import pLimit from "p-limit";
import { Document } from "../input/document.ts";
import {
  NO_PROFILES,
  type Profile,
  type Profiles,
  readProfile,
} from "../input/profiles/profile.ts";
import { readText } from "../input/text.ts";
import { yamlFiles } from "../input/yaml_files.ts";
import { HyveError, type Problem } from "../model/errors.ts";

/** Deeper files, such as values, are not profiles. */
const PROFILE_FILE = /^profiles\/([^/]+)\.ya?ml$/i;
const OPEN_FILES = 32;
const LISTED_USERS = 3;

/** A repository's profiles for one run. None is read until a definition names one. */
export class ProfileFiles {
  #all: Promise<Profiles> | undefined;
  /** The names of those that were asked for. */
  readonly used = new Set<string>();
  /** The names of the files that say they are profiles, once `all` has been called. */
  readonly declared = new Set<string>();

  constructor(private readonly root: string) {}

  async neededBy(document: Document): Promise<Profiles> {
    return document.has(["spec", "profiles"]) ? await this.all() : NO_PROFILES;
  }

  all(): Promise<Profiles> {
    return this.#all ??= this.#read();
  }

  async #read(): Promise<Profiles> {
    const origins = (await yamlFiles(this.root, "profiles")).filter((it) => PROFILE_FILE.test(it));
    const byName = Map.groupBy(origins, (origin) => origin.match(PROFILE_FILE)![1]!);
    const openers = new Map(
      await pLimit(OPEN_FILES).map(
        byName,
        async ([name, files]) => [name, await this.#opener(name, files)] as const,
      ),
    );
    const parsed = new Map<string, Profile>();
    return {
      names: () => [...byName.keys()],
      hintFor: (name) => `Add profiles/${name}.yaml.`,
      get: (name) => {
        const open = openers.get(name);
        if (!open) return undefined;
        this.used.add(name);
        return parsed.getOrInsertComputed(name, () => readProfile(name, open));
      },
    };
  }

  /** A file that cannot be read fails only the clusters that use it. */
  async #opener(name: string, [origin = "", twin]: string[]): Promise<() => Document> {
    try {
      if (twin) {
        throw new HyveError(`Profile "${name}" is defined in both ${origin} and ${twin}`, {
          hint: "Remove one of them.",
        });
      }
      const text = await readText(join(this.root, origin), origin);
      if (/\bkind\W{1,12}Profile\b/.test(text)) this.declared.add(name);
      return () => new Document(text, origin);
    } catch (error) {
      const { problem } = error as HyveError;
      return () => {
        throw new HyveError(problem.message, { ...problem, code: "in-profile" });
      };
    }
  }
}

/** Problems that lie in a profile, each with the clusters or templates that it was used for. */
export class SharedProblems {
  readonly #users = new Map<string, Set<string>>();

  constructor(private readonly noun: string) {}

  add(user: string, problem: Problem): void {
    if (isInProfile(problem)) {
      this.#users.getOrInsertComputed(keyOf(problem), () => new Set()).add(user);
    }
  }

  /** Any other problem stays as it is. */
  worded(problem: Problem): Problem {
    const users = this.#users.get(keyOf(problem));
    if (!users) return problem;
    const listed = [...users.values().take(LISTED_USERS)].map((name) => `"${name}"`).join(", ");
    const more = users.size > LISTED_USERS ? ` and ${users.size - LISTED_USERS} more` : "";
    const noun = users.size > 1 ? `${this.noun}s` : this.noun;
    const message = `${problem.message} (for ${noun} ${listed}${more})`;
    return { ...problem, code: "in-profile", message };
  }
}

export function isInProfile({ code, location }: Problem): boolean {
  return code === "in-profile" || PROFILE_FILE.test(location?.file ?? "");
}

/** The hint may list what one cluster defines, so it does not count. */
function keyOf({ message, location }: Problem): string {
  return JSON.stringify([message, location]);
}
