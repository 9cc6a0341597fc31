import { Hono } from "hono";
import icon from "../page/icon.svg" with { type: "text" };
import index from "../page/index.html" with { type: "text" };
import { bundlePage } from "../page_bundle.ts";

/** The page's files. They hold no data, so they need no token. */
export function pageRoutes(): Hono {
  const type = (name: string) => ({ "Content-Type": `${name}; charset=utf-8` });
  // At first use, so that the API does not wait for the bundler or depend on it.
  let bundle: ReturnType<typeof bundlePage> | undefined;
  const bundled = () => bundle ??= bundlePage();
  return new Hono()
    .get("/", (c) => c.html(index))
    .get("/page/icon.svg", (c) => c.body(icon, 200, type("image/svg+xml")))
    .get("/page/style.css", async (c) => c.body((await bundled()).style, 200, type("text/css")))
    .get(
      "/page/main.js",
      async (c) => c.body((await bundled()).script, 200, type("text/javascript")),
    );
}
