// The page, embedded as text. Its scripts are TypeScript, whose types are stripped here, so the
// same files serve from source, from the bundle and from a binary with no build step of their own.
import { stripTypeScriptTypes } from "node:module";
import preact from "preact" with { type: "text" };
import hooks from "preact/hooks" with { type: "text" };
import activityStyle from "./page/activity.css" with { type: "text" };
import activity from "./page/activity.ts" with { type: "text" };
import api from "./page/api.ts" with { type: "text" };
import dashboard from "./page/dashboard.ts" with { type: "text" };
import detailStyle from "./page/detail.css" with { type: "text" };
import detail from "./page/detail.ts" with { type: "text" };
import dom from "./page/dom.ts" with { type: "text" };
import gridStyle from "./page/grid.css" with { type: "text" };
import grid from "./page/grid.ts" with { type: "text" };
import icon from "./page/icon.svg" with { type: "text" };
import index from "./page/index.html" with { type: "text" };
import layoutStyle from "./page/layout.css" with { type: "text" };
import live from "./page/live.ts" with { type: "text" };
import log from "./page/log.ts" with { type: "text" };
import main from "./page/main.ts" with { type: "text" };
import navigation from "./page/navigation.ts" with { type: "text" };
import themeStyle from "./page/theme.css" with { type: "text" };
import words from "./page/words.ts" with { type: "text" };

const SCRIPTS = { activity, api, dashboard, detail, dom, grid, live, log, main, navigation, words };
const STYLES = [themeStyle, layoutStyle, gridStyle, detailStyle, activityStyle];

interface PageFile {
  type: string;
  text: string;
}

/** By URL path. They hold no data, so they need no token. */
export function pageFiles(): Map<string, PageFile> {
  const files = new Map([
    ["/", { type: "text/html; charset=utf-8", text: index }],
    ["/page/style.css", { type: "text/css; charset=utf-8", text: STYLES.join("\n") }],
    ["/page/icon.svg", { type: "image/svg+xml", text: icon }],
    ["/page/preact.js", script(preact)],
    ["/page/hooks.js", script(hooks)],
  ]);
  for (const [name, source] of Object.entries(SCRIPTS)) {
    files.set(`/page/${name}.ts`, script(stripTypeScriptTypes(source)));
  }
  return files;
}

/** An import map would be an inline script, which the page's policy forbids. */
function script(source: string): PageFile {
  const text = source
    .replaceAll(/from ?"preact"/g, 'from "./preact.js"')
    .replaceAll(/from ?"preact\/hooks"/g, 'from "./hooks.js"')
    .replace(/^\/\/# sourceMappingURL=.*/m, "");
  return { type: "text/javascript; charset=utf-8", text };
}
