import type { Json } from "../../../src/plugin/mod.ts";

export type Values = Record<string, Json>;

/** The value under `helm:`. */
export interface HelmSpec {
  chart: string;
  repo?: string;
  version?: string;
  namespace?: string;
  releaseName?: string;
  values?: Values;
  valuesFiles?: string[];
  upgradeCRDs?: boolean;
}

export type Receipt = {
  release: string;
  /** The Go program did not always record it. */
  namespace?: string;
  /** When Helm first deployed it. A release that is installed anew has another time. */
  installedAt?: string;
  /** Present while Helm runs, so that the next run can tell that a pending revision is ours. */
  attempt?: { id: string; revisions: number[] };
  /** The `ignore` rules that put live values into the release's stored manifest. */
  kept?: string[];
  /** The APIs that the chart may ask for, and that the cluster lacked when it was rendered. */
  missingApis?: string[];
};

/** A release's name and namespace. */
export interface Target {
  name: string;
  namespace: string;
}
