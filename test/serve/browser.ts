import assert from "node:assert/strict";
import { chromium, type Page } from "playwright-core";
import type { Sandbox } from "../support/mod.ts";

export interface Tab extends AsyncDisposable {
  page: Page;
  /** Script errors, breaches of the page's policy, and requests to anywhere but the server. */
  faults: string[];
}

/** Opens a page in the Chromium on PATH. */
export async function browse(box: Sandbox, url: string): Promise<Tab> {
  const found = await box.run("sh", ["-c", "command -v chromium google-chrome || true"]);
  const executablePath = found.stdout.split("\n")[0];
  assert.ok(executablePath, "These tests need chromium on PATH");
  const env = { HOME: box.home, PATH: box.env.PATH! };
  const browser = await chromium.launch({ executablePath, env });
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  page.setDefaultTimeout(120_000);

  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()),
  );
  await page.goto(url);
  return { page, faults, [Symbol.asyncDispose]: () => browser.close() };
}
