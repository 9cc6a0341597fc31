import { credentialsOf, parseKubeconfig } from "../kube/kubeconfig/kubeconfig.ts";
import { HyveError } from "../model/errors.ts";
import type { Reporter } from "../report/events.ts";

/** Long enough for most scripts to write their kubeconfig; short enough for a login prompt. */
const HOLD_MS = 2000;
const CREDENTIAL =
  /((?:token|password|secret|key-data)["']?(?::[ \t]*|=)["']?|Bearer )([^\s"',]{6,})/gi;
/** As in "token: expired". */
const PLAIN_WORD = /^[a-z]{1,15}[.:]?$/;

/**
 * An auth script may print its credentials before anyone knows them, as under `set -x`. So its log
 * is held back for a moment, until what it has written so far is concealed, and whatever looks like
 * a credential is masked besides.
 */
export class AuthLog implements AsyncDisposable {
  readonly reporter: Reporter;
  readonly #held: Parameters<Reporter["emit"]>[0][] = [];
  #logged = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** `written` gives the kubeconfigs that the script may have written. */
  constructor(
    private readonly target: Reporter,
    private readonly written: () => Promise<string>[],
  ) {
    this.reporter = {
      conceal: target.conceal,
      emit: (event) => {
        if (event.type !== "log") return target.emit(event);
        this.#logged = true;
        this.#held.push({ ...event, line: mask(event.line) });
        this.#timer ??= setTimeout(() => this.#release(), HOLD_MS);
      },
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#release();
  }

  async #release(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#logged) return;
    await Promise.allSettled(
      this.written().map(async (text) => {
        credentialsOf(parseKubeconfig(await text, "")).forEach((value) =>
          this.target.conceal(value)
        );
      }),
    );
    for (const event of this.#held.splice(0)) this.target.emit(event);
  }
}

/** The same failure, with its last lines masked as the log is. */
export function maskFailure(error: unknown): unknown {
  if (!(error instanceof HyveError) || !error.problem.detail) return error;
  return new HyveError(error.message, { ...error.problem, detail: mask(error.problem.detail) });
}

function mask(text: string): string {
  return text.replace(
    CREDENTIAL,
    (all, label, value) => PLAIN_WORD.test(value) ? all : `${label}***`,
  );
}
