import { useEffect, useState } from "preact/hooks";
import type { Focus } from "./live.ts";

/** The open cluster and run are in the address, so that Back, reloading and links all work. */
export function useFocus(): [Focus, (change: Focus) => void] {
  const [focus, setFocus] = useState(fromAddress);
  useEffect(() => {
    const follow = (): void => setFocus(fromAddress());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return [focus, (change) => {
    const pairs = Object.entries({ ...fromAddress(), ...change }).filter(([, value]) => value);
    location.hash = new URLSearchParams(pairs).toString();
  }];
}

function fromAddress(): Focus {
  const pairs = new URLSearchParams(location.hash.slice(1));
  return { cluster: pairs.get("cluster") ?? undefined, run: pairs.get("run") ?? undefined };
}

/** `/` goes to the filter, and Escape closes the open cluster. */
export function useShortcuts(close: () => void): void {
  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.target instanceof HTMLInputElement) return;
      if (event.key === "Escape") close();
      if (event.key !== "/") return;
      event.preventDefault();
      document.getElementById("filter")?.focus();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [close]);
}
