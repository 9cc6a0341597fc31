/// <reference lib="dom" />
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { keepToken, takeToken } from "./api.ts";
import { Dashboard } from "./dashboard.tsx";
import { useLive } from "./live.ts";
import { useFocus } from "./navigation.ts";

function Page(): VNode {
  const [token, setToken] = useState(takeToken);
  useEffect(() => addEventListener("hashchange", () => setToken(takeToken())), []);
  const signIn = (token: string): void => {
    keepToken(token);
    setToken(token);
  };
  return token ? <SignedIn key={token} signIn={signIn} /> : <SignIn signIn={signIn} />;
}

function SignedIn({ signIn }: { signIn(token: string): void }): VNode {
  const [focus, setFocus] = useFocus();
  const { snapshot, trouble, refresh } = useLive(focus);
  if (trouble === "refused") return <SignIn signIn={signIn} refused />;
  if (!snapshot) {
    return (
      <main class="gate">
        <p>{trouble ? "The server does not answer." : "Loading…"}</p>
      </main>
    );
  }
  return <Dashboard {...{ snapshot, focus, setFocus, refresh }} offline={Boolean(trouble)} />;
}

function SignIn({ signIn, refused }: { signIn(token: string): void; refused?: boolean }): VNode {
  function onSubmit(event: Event & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    signIn(String(new FormData(event.currentTarget).get("token")).trim());
  }
  return (
    <main class="gate">
      <form onSubmit={onSubmit}>
        <h1>
          <img src="page/icon.svg" alt="" />Hyve
        </h1>
        <p>
          Open the link that <code>hyve serve</code> printed, or enter its token.
        </p>
        <label for="token">Token</label>
        <input id="token" name="token" type="password" required pattern="\s*[!-~]+\s*" />
        {refused && <p class="refusal" role="alert">The server does not accept that token.</p>}
        <button type="submit" class="primary">Sign in</button>
      </form>
    </main>
  );
}

render(<Page />, document.getElementById("app")!);
