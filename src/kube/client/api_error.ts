import { HyveError } from "../../model/errors.ts";
import { isRecord } from "../../model/objects.ts";

export interface StatusDetails {
  name?: string;
  /** Usually the plural resource name, such as `configmaps`. */
  kind?: string;
  causes?: { field?: string; message?: string }[];
}

/** A reply other than 2xx, from the API server or from something in front of it. */
export class ApiError extends HyveError {
  /** Such as `NotFound` or `Conflict`. Absent when the reply is not the API server's own Status. */
  readonly reason: string | undefined;
  readonly details: StatusDetails;
  /** What the reply said. */
  readonly words: string;

  /** `request` is such as `GET /api/v1/pods`. */
  constructor(request: string, readonly code: number, body: string) {
    const status = parseStatus(body);
    const words = String(status?.message ?? body).trim();
    super(`${request} got HTTP ${code}${status ? "" : ", and not from the Kubernetes API"}`, {
      ...(words && { detail: words }),
      ...hintFor(code, status !== undefined),
    });
    this.reason = status && String(status.reason ?? "");
    this.details = isRecord(status?.details) ? status.details : {};
    this.words = words;
  }

  /** The server says that this very object does not exist. Any other 404 proves nothing. */
  isAbsent(plural: string, name: string): boolean {
    if (this.code !== 404 || this.details.name !== name) return false;
    return (this.details.kind === "namespaces") === (plural === "namespaces");
  }
}

/** No reply came from the API server. */
export class Unreachable extends HyveError {
  constructor(message: string, detail: string) {
    super(message, {
      ...(detail && { detail }),
      hint: "Check that the cluster is up, and that the kubeconfig from its auth works in kubectl.",
    });
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

function parseStatus(body: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(body);
    return isRecord(value) && value.kind === "Status" ? value : undefined;
  } catch {
    return undefined;
  }
}

function hintFor(code: number, fromApi: boolean): { hint?: string } {
  if (code === 401) return { hint: "The credentials were not accepted. Check the cluster's auth." };
  if (fromApi) return {};
  const redirect = code >= 300 && code < 400 ? "Redirects are not followed. " : "";
  return {
    hint: `${redirect}Check the server's URL in the kubeconfig, and any gateway before it.`,
  };
}
