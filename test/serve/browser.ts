import { chromium, type Page } from "playwright-core";
import { findProgram } from "../../src/system/programs.ts";
import { needs, type Sandbox, type Tests } from "../support/mod.ts";

const executablePath = ["chromium", "google-chrome"]
  .map((name) => findProgram(name, Deno.env.toObject())).find(Boolean);

export const withBrowser: Tests = executablePath ? Deno : needs("chromium");

export interface Tab extends AsyncDisposable {
  page: Page;
  /** Script errors, breaches of the page's policy, and requests to anywhere but the server. */
  faults: string[];
}

/** Opens a page in the Chromium on PATH. */
export async function browse(box: Sandbox, url: string): Promise<Tab> {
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
