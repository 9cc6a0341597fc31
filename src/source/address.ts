import { HyveError } from "../model/errors.ts";

/** `host/org/repo[//path][@version]`, checked so that no part can act as a flag or leave it. */
export interface GitSource {
  /** `host/org/repo`. Hosts with nested groups have more segments. */
  repository: string;
  /** From the repository's root, without `.` or `..`. Empty for the root itself. */
  path: string;
  version: string | undefined;
}

const HOST = /^[a-z\d](?:[a-z\d.-]*[a-z\d])?(?::\d{1,5})?$/i;
const SEGMENT = /^(?!-|\.+$)(?:[\w.~+-]|%20)+$/;
/** The characters of branches, tags and constraints. */
const VERSION = /^(?![-+./ ])(?!.*\.\.)[\p{L}\p{N}_ .,+/#|~^<>=!*-]{1,255}$/u;
const FORMS = `Write host/org/repo[//path][@version], or a local path that starts with "./".`;

export function isLocal(source: string): boolean {
  return /^(?:\/|\.\.?(?:\/|$))/.test(source);
}

/** A source that is wrongly given as a URL may hold a password, which must not be shown. */
export function withoutCredentials(source: string): string {
  return source.replace(/^((?:[a-z+:]+:\/\/)?)[^/]*@/i, "$1…@");
}

/** `path` replaces the one in the text. `version` must agree with the one in the text. */
export function parseGitSource(
  text: string,
  fields: { path?: string; version?: string } = {},
): GitSource {
  if (/^(?:[a-z+:]+:\/\/|[^/]*@)/i.test(text)) {
    throw refusal(
      withoutCredentials(text),
      "it is a URL",
      `${FORMS} For SSH, use git's url.<base>.insteadOf.`,
    );
  }
  const [location, inlineVersion] = cut(text, text.lastIndexOf("@"), 1);
  const [repository, inlinePath] = cut(location, location.indexOf("//"), 2);
  if (inlineVersion && fields.version && inlineVersion !== fields.version) {
    throw refusal(text, `it is also given the version "${fields.version}"`, "Keep one of the two.");
  }
  const version = inlineVersion || fields.version || undefined;
  if (version !== undefined && !VERSION.test(version)) {
    throw refusal(
      text,
      `${JSON.stringify(version)} is not a version`,
      "Give latest, a constraint such as ^1.2, or a tag, branch or commit.",
    );
  }
  return {
    repository: parseRepository(repository, text),
    path: parsePath(fields.path || inlinePath, text),
    version,
  };
}

export function formatSource({ repository, path, version }: GitSource): string {
  return `${repository}${path && `//${path}`}${version ? `@${version}` : ""}`;
}

/** Azure DevOps, whose repositories are under `_git`, takes `.git` for a part of the name. */
export function cloneUrl({ repository }: GitSource): string {
  return `https://${repository}${repository.includes("/_git/") ? "" : ".git"}`;
}

/** Whether what a user typed covers `source`. With no version, it covers them all. */
export function selects(typed: GitSource, source: GitSource): boolean {
  return typed.repository === source.repository && typed.path === source.path &&
    (typed.version === undefined || typed.version === (source.version ?? "latest"));
}

/** A source as one word of a command that we suggest. */
export function shellWord(text: string): string {
  return /^[\w@.+/:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** For cluster mode, where a local path would name the controller's own files. */
export function refuseLocal(source: string): never {
  throw new HyveError(`"${source}" is not a git source, and there is no repository here`, {
    hint: "Publish it with git, and refer to it as host/org/repo[//path][@version].",
  });
}

function parseRepository(repository: string, text: string): string {
  const [host = "", ...segments] = repository.replace(/(?:\.git)*\/?$/, "").split("/");
  if (!HOST.test(host) || segments.length < 2 || !segments.every((part) => SEGMENT.test(part))) {
    throw refusal(text, "it is neither a git source nor a local path", FORMS);
  }
  if (host.toLowerCase() === "github.com" && segments.length > 2) {
    const meant = `${host}/${segments.slice(0, 2).join("/")}//${segments.slice(2).join("/")}`;
    throw refusal(text, `a path in a repository follows "//"`, `Did you mean ${meant}?`);
  }
  return [host.toLowerCase(), ...segments].join("/");
}

function parsePath(path: string, text: string): string {
  const segments = path.split("/").filter((part) => part !== "" && part !== ".");
  if (segments.includes("..")) {
    throw refusal(text, `the path ${JSON.stringify(path)} may not hold ".."`);
  }
  if (/[\p{Cc}\\]/u.test(path)) {
    throw refusal(text, `the path ${JSON.stringify(path)} holds a backslash or control character`);
  }
  return segments.join("/");
}

function cut(text: string, at: number, width: number): [string, string] {
  return at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at + width)];
}

function refusal(text: string, cause: string, hint?: string): HyveError {
  return new HyveError(`Cannot read the source ${JSON.stringify(text)}: ${cause}`, { hint });
}
