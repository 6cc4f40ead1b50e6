// Keeps a list of nodes in step with data, without disturbing focus, selection or what is open.

import { button } from "./dom.js";
import { exact } from "./format.js";

const PAGE = 200;

/**
 * @template Item
 * @typedef {{ node: HTMLElement, update?: (item: Item, index: number) => void }} Row
 */

/**
 * @template Item
 * @param {HTMLElement} parent
 * @param {(item: Item) => Row<Item>} create
 * @param {(item: Item, index: number) => unknown} keyOf
 * @returns {(items: Item[]) => void}
 */
export function keyedList(parent, create, keyOf = (item) => item) {
  /** @type {Map<unknown, Row<Item>>} */
  let rows = new Map();
  return (items) => {
    const old = rows;
    rows = new Map();
    items.forEach((item, index) => {
      const key = keyOf(item, index);
      const row = old.get(key) ?? create(item);
      rows.set(key, row);
      row.update?.(item, index);
    });
    for (const [key, row] of old) if (!rows.has(key)) row.node.remove();
    let next = parent.firstChild;
    for (const { node } of rows.values()) {
      if (node === next) next = node.nextSibling;
      else parent.insertBefore(node, next);
    }
  };
}

/**
 * A keyed list that shows a page of items, and more when asked. It starts over for a new `owner`.
 * @template Item
 * @param {HTMLElement} parent
 * @param {(item: Item) => Row<Item>} create
 * @param {(item: Item, index: number) => unknown} [keyOf]
 * @returns {(owner: unknown, items: Item[], atLeast?: number) => void}
 */
export function pagedList(parent, create, keyOf) {
  const show = keyedList(parent, create, keyOf);
  let current = {
    owner: /** @type {unknown} */ (null),
    items: /** @type {Item[]} */ ([]),
    most: 0,
  };
  const more = button("", "quiet more", () =>
    draw(current.owner, current.items, current.most + PAGE),
  );

  /** @type {(owner: unknown, items: Item[], atLeast?: number) => void} */
  const draw = (owner, items, atLeast = PAGE) => {
    if (owner !== current.owner) show([]);
    const most = Math.max(atLeast, owner === current.owner ? current.most : PAGE);
    current = { owner, items, most };
    show(items.slice(0, most));
    more.textContent = `Show more (${exact(items.length - most)} left)`;
    if (items.length <= most) more.remove();
    else if (!more.isConnected) parent.append(more);
  };
  return draw;
}
