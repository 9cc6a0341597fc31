/// <reference lib="dom" />
import { h, render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { keepToken, takeToken } from "./api.ts";
import { Dashboard } from "./dashboard.ts";
import { tags } from "./dom.ts";
import { useLive } from "./live.ts";
import { useFocus } from "./navigation.ts";

const { button, code, form, h1, img, input, label, main, p } = tags;

function Page(): VNode {
  const [token, setToken] = useState(takeToken);
  useEffect(() => addEventListener("hashchange", () => setToken(takeToken())), []);
  const signIn = (token: string): void => {
    keepToken(token);
    setToken(token);
  };
  return token ? h(SignedIn, { key: token, signIn }) as VNode : signInForm(signIn, false);
}

function SignedIn({ signIn }: { signIn(token: string): void }): VNode {
  const [focus, setFocus] = useFocus();
  const { snapshot, trouble, refresh } = useLive(focus);
  if (trouble === "refused") return signInForm(signIn, true);
  if (!snapshot) return main("gate", p({}, trouble ? "The server does not answer." : "Loading…"));
  return h(Dashboard, { snapshot, offline: Boolean(trouble), focus, setFocus, refresh }) as VNode;
}

function signInForm(signIn: (token: string) => void, refused: boolean): VNode {
  return main(
    "gate",
    form(
      {
        onSubmit(event) {
          event.preventDefault();
          signIn(String(new FormData(event.currentTarget).get("token")).trim());
        },
      },
      h1({}, img({ src: "page/icon.svg", alt: "" }), "Hyve"),
      p({}, "Open the link that ", code({}, "hyve serve"), " printed, or enter its token."),
      label({ for: "token" }, "Token"),
      input({
        id: "token",
        name: "token",
        type: "password",
        required: true,
        pattern: "\\s*[!-~]+\\s*",
      }),
      refused && p({ class: "refusal", role: "alert" }, "The server does not accept that token."),
      button("primary", "Sign in"),
    ),
  );
}

render(h(Page, {}), document.getElementById("app")!);
