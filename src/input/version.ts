import type { Document } from "./document.ts";

/** A later format may mean something else by the same keys, so none of it is read. */
export function refuseLaterVersion(document: Document, known: number): void {
  const version = Number(document.text(["version"]));
  if (!(version > known)) return;
  document.fail(
    ["version"],
    `The file has format version ${version}, and this release of Hyve knows only up to ${known}`,
    "Upgrade Hyve. The file is left as it is.",
  );
  document.finish();
}
