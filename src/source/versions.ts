import semver, { type SemVer } from "semver";
import { HyveError } from "../model/errors.ts";
import type { GitSource } from "./address.ts";
import type { Refs } from "./git.ts";

export interface Revision {
  /** The tag, branch or commit that was chosen, or `HEAD`. */
  ref: string;
  /** Abbreviated only if the user wrote it so. */
  commit: string;
}

interface Release extends Revision {
  version: SemVer;
}

const VERSION_TAG = /^(?=v|\d+\.)v?(\d+)(?:\.(\d+))?(?:\.(\d+))?([-+].*)?$/;
const LISTED_RELEASES = 5;

/** What a source's version means: a tag of that name, a constraint, a branch, then a commit. */
export function chooseRevision({ repository, version }: GitSource, refs: Refs): Revision {
  const releases = releasesOf(refs);
  const chosen = version === undefined || version === "latest"
    ? releases.find((release) => release.version.prerelease.length === 0) ?? releases[0] ??
      exactRevision("HEAD", refs)
    : named(version, refs.tags) ??
      releases.find((release) => satisfies(release.version, version)) ??
      exactRevision(version, refs);
  if (chosen) return { ref: chosen.ref, commit: chosen.commit };
  if (refs.tags.size + refs.branches.size === 0) throw new HyveError(`${repository} is empty`);
  const newest = releases.slice(0, LISTED_RELEASES).map(({ ref }) => ref).join(", ");
  throw new HyveError(`No tag, branch or commit of ${repository} matches "${version ?? "HEAD"}"`, {
    hint: newest ? `Its newest versions are ${newest}.` : "It has no version tags; name a branch.",
  });
}

/** As `chooseRevision`, for a name that is never a constraint. */
export function exactRevision(ref: string, refs: Refs): Revision | undefined {
  if (ref === "HEAD") return refs.head === undefined ? undefined : { ref, commit: refs.head };
  return named(ref, refs.tags) ?? named(ref, refs.branches) ??
    (/^[\da-f]{7,64}$/i.test(ref) ? { ref, commit: ref.toLowerCase() } : undefined);
}

function named(ref: string, commits: ReadonlyMap<string, string>): Revision | undefined {
  const commit = commits.get(ref);
  return commit === undefined ? undefined : { ref, commit };
}

/** Newest first. Of `v1` and `v1.0.0`, the longer, since short tags are often moved. */
function releasesOf({ tags }: Refs): Release[] {
  return [...tags].flatMap(([ref, commit]) => {
    const [, major, minor = "0", patch = "0", suffix = ""] = ref.match(VERSION_TAG) ?? [];
    const version = major && semver.parse([major, minor, patch].map(Number).join(".") + suffix);
    return version ? [{ ref, commit, version }] : [];
  }).sort((a, b) => b.version.compare(a.version) || b.ref.length - a.ref.length);
}

/** npm's ranges, with the commas and `!=` that Go's constraints also have. */
function satisfies(version: SemVer, constraint: string): boolean {
  if (!/[\d*]/.test(constraint)) return false; // To semver, a branch named "x" is a range.
  return constraint.replaceAll(",", " ").split("||").some((alternative) => {
    const exclusion = /!=\s*(\S+)/g;
    const excluded = [...alternative.matchAll(exclusion)].map((match) => match[1]!);
    return semver.satisfies(version, alternative.replace(exclusion, "")) &&
      !excluded.some((range) => semver.satisfies(version, range));
  });
}
