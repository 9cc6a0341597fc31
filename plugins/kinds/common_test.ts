import assert from "node:assert/strict";
import { concealInSecrets } from "./common.ts";

Deno.test("a variable is hidden however a template escaped it into a Secret, and no other is", () => {
  const password = 'p/ss+w "rd" <1>';
  const spellings = [
    `pg://user:${encodeURIComponent(password)}@host/100%`,
    String(new URLSearchParams({ password })),
    JSON.stringify({ password }).replace("<", "\\u003c"),
    JSON.stringify({ auth: btoa(`user:${password}`) }),
  ];
  for (const text of spellings) {
    const hidden = [];
    const secret = { apiVersion: "v1", kind: "Secret", metadata: {}, data: { a: btoa(text) } };
    concealInSecrets([password, "elsewhere"], [secret], { conceal: (value) => hidden.push(value) });
    assert.deepEqual(hidden, [password], text);
  }
});
