const TOKEN_KEY = "hyve-token";
const RECONNECT_MS = 2000;

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Moves the token of a sign-in link out of the address bar, and gives this tab's token. */
export function takeToken(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    keepToken(token);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem(TOKEN_KEY) ?? undefined;
}

export function keepToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/** Paths are relative, so that a proxy can offer the page under a prefix. */
async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` };
  const response = await fetch(path, { ...init, headers });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `Status ${response.status}` }));
  throw new ApiError(response.status, error);
}

export async function get<T>(path: string): Promise<T> {
  return await (await send(path)).json();
}

/** Gives `undefined` for what has just ceased to exist. */
export function getIfFound<T>(path: string): Promise<T | undefined> {
  return get<T>(path).catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  });
}

export async function requestRun(dryRun: boolean, cluster?: string): Promise<void> {
  const path = cluster ? `reconcile/clusters/${encodeURIComponent(cluster)}` : "reconcile";
  await send(path, { method: "POST", body: JSON.stringify({ dryRun }) });
}

/** Calls `onNews` whenever the server has something to say, or stops answering. */
export async function listen(onNews: () => void, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    // EventSource cannot send a token.
    await send("events", { signal })
      .then(({ body }) => body?.pipeTo(new WritableStream({ write: onNews })))
      .catch(() => {});
    if (!signal.aborted) onNews();
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}
