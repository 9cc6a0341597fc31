import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { core } from "../kinds/charts.ts";
import { needs, type Sandbox } from "../support/mod.ts";

export const withSops = needs("sops", "age-keygen");

/** Makes an age key outside the repository, and gives its file. */
export async function ageKey(box: Sandbox, name = "age.key"): Promise<string> {
  const file = join(box.root, name);
  await box.run("age-keygen", ["-o", file]);
  return file;
}

/** Writes files that the sandbox's sops can decrypt. Their plain text is never on disk. */
export async function encrypt(
  box: Sandbox,
  files: Record<string, string>,
  ...flags: string[]
): Promise<void> {
  const key = await box.read(box.env.SOPS_AGE_KEY_FILE ??= await ageKey(box));
  const recipient = /age1\w+/.exec(key)![0];
  for (const [name, stdin] of Object.entries(files)) {
    const args = ["encrypt", "--age", recipient, "--filename-override", name, ...flags];
    await box.write({ [name]: (await box.run("sops", args, { stdin })).stdout });
  }
}

export function secretManifest(name: string, body: string): string {
  return `apiVersion: v1\nkind: Secret\nmetadata: {name: ${name}}\n${body}\n`;
}

export function deployment(name: string): string {
  return JSON.stringify({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: {
      selector: { matchLabels: { name } },
      template: { metadata: { labels: { name } }, spec: { containers: [{ name, image: "a" }] } },
    },
  });
}

export async function liveSecret(box: Sandbox, name: string): Promise<Record<string, string>> {
  const { data = {} } = await box.api("GET", core(box, "secrets", name));
  return Object.fromEntries(
    Object.entries<string>(data).map(([key, it]) => [key, Buffer.from(it, "base64").toString()]),
  );
}

/** The text of every file that Hyve, or a program that it started, could have written. */
export async function leftBehind(box: Sandbox): Promise<string> {
  let all = "";
  for (const directory of [box.path("cluster-state"), box.hyveHome, box.home, box.tmp]) {
    if (!box.exists(directory)) continue;
    for (const entry of await readdir(directory, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      if (entry.isFile()) all += `${path}\n${await box.read(path)}\n`;
    }
  }
  return all;
}

export function assertHidden(text: string, ...secrets: string[]): void {
  for (const secret of secrets) {
    for (const form of [secret, Buffer.from(secret).toString("base64").slice(0, -4)]) {
      const at = text.indexOf(form);
      assert.ok(at < 0, `${secret} is in: ${text.slice(Math.max(0, at - 300), at + 300)}`);
    }
  }
}
