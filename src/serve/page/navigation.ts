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

/** Arrow keys, `j`, `k`, Home and End move the focus among the `[data-item]` of a container. */
export function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const items = [...event.currentTarget.querySelectorAll<HTMLElement>("[data-item]")];
  const at = items.indexOf(event.target as HTMLElement);
  const moves: Record<string, number> = {
    ArrowDown: at + 1,
    j: at + 1,
    ArrowUp: at - 1,
    k: at - 1,
    Home: 0,
    End: items.length - 1,
  };
  const to = moves[event.key];
  if (to === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  items[to]?.focus();
}
