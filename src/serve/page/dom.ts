// Elements as functions: the browser runs these files with only their types removed, so no JSX.
import { type ComponentChildren, h, type VNode } from "preact";

type Attributes<Element> = {
  [attribute: string]: unknown;
  onClick?(event: MouseEvent): void;
  onInput?(event: Event & { currentTarget: Element }): void;
  onKeyDown?(event: KeyboardEvent & { currentTarget: Element }): void;
  onScroll?(event: Event & { currentTarget: Element }): void;
  onSubmit?(event: SubmitEvent & { currentTarget: Element }): void;
};

/** Takes a class or attributes, then children. A string child is always text, never markup. */
type Tag<Element> = (
  attributes?: string | Attributes<Element>,
  ...children: ComponentChildren[]
) => VNode;

export const tags = new Proxy({}, {
  get: (_, name: string): Tag<HTMLElement> => (attributes = {}, ...children) =>
    h(
      name,
      typeof attributes === "string" ? { class: attributes } : attributes,
      ...children,
    ) as VNode,
}) as { [Name in keyof HTMLElementTagNameMap]: Tag<HTMLElementTagNameMap[Name]> };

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
