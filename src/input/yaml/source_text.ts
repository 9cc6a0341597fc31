import { HyveError, type Location } from "../../model/errors.ts";
import type { Hint } from "../../model/hints.ts";

/** Signs of a Secret or a kubeconfig, also in text that does not parse. */
const SECRET_SIGNS = /kind\W{1,12}Secret(List)?\b|stringData|client-key-data|^\W{0,4}users"?:/im;
const LONGEST_QUOTED_LINE = 240;

/** The text of a file, which can say where an offset is. */
export class SourceText {
  #lineStarts: number[] | undefined;
  #confidential: boolean | undefined;

  constructor(readonly text: string, readonly origin: string, confidential?: boolean) {
    this.#confidential = confidential;
  }

  /** No message may quote any of it. */
  get confidential(): boolean {
    return this.#confidential ??= SECRET_SIGNS.test(this.text);
  }

  locate(offset: number): Location {
    const starts = this.#lineStartsThrough(offset);
    const index = starts.findLastIndex((start) => start <= offset);
    const start = starts[index]!;
    const place = { file: this.origin, line: index + 1, column: offset - start + 1 };
    const [text = ""] = this.text.slice(start, start + LONGEST_QUOTED_LINE + 1).split(/[\r\n]/);
    const quotable = text.length <= LONGEST_QUOTED_LINE && !/[^\P{Cc}\t]/u.test(text);
    return quotable && !this.confidential ? { ...place, text } : place;
  }

  error(offset: number, message: string, hint?: Hint): HyveError {
    return new HyveError(message, { location: this.locate(offset), ...(hint && { hint }) });
  }

  #lineStartsThrough(offset: number): number[] {
    const starts = this.#lineStarts ??= [0];
    const lineEnd = /\r\n?|\n/g;
    lineEnd.lastIndex = starts.at(-1)!;
    while (starts.at(-1)! <= offset && lineEnd.test(this.text)) starts.push(lineEnd.lastIndex);
    return starts;
  }
}
