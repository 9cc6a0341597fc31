// Plain values that the plugin contract shares with the rest of Hyve. Plugins depend on all of them.

/** A key whose value is `undefined` counts as absent. */
export type Json =
  | string
  | number
  | boolean
  | null
  | Json[]
  | { [key: string]: Json | undefined };

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    [field: string]: unknown;
  };
  [field: string]: unknown;
}

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** A field that others own. A rule without `kind` or `name` holds for every one. */
export interface IgnoreRule {
  kind?: string;
  name?: string;
  /** A JSON pointer, such as `/spec/replicas`. */
  path: string;
}

/** By the rules of an entry's `wait`. `failing` means that waiting longer will not help. */
export type Health = { state: "ready" } | { state: "progressing" | "failing"; reason: string };

/** A version of the thing that an entry stands for. */
export interface Version {
  /** What has the version, such as `chart`. */
  of: string;
  declared: string;
  /** Absent when the thing does not exist. */
  live?: string;
}

export interface SourceFile {
  text: string;
  /** Its name, for messages. */
  origin: string;
  /** Present if SOPS encrypted the file. `text` is then secret, so hash this instead. */
  ciphertext?: string;
}

export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
}
