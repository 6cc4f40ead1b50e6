// Builds the page from nodes alone. A string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function el(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children) if (child) node.append(child);
  return node;
}

/** @param {string} id */
export function byId(id) {
  return typed(id, HTMLElement);
}

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function typed(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return node;
}

/**
 * Leaves text that is already right alone, so that a reader's selection stays.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * The second click of a double click does nothing, since by then something else may have moved
 * under the pointer.
 * @param {HTMLElement} node
 * @param {() => void} action
 */
export function onClick(node, action) {
  node.addEventListener("click", (event) => event.detail < 2 && action());
}

/**
 * @param {string} label
 * @param {string} className
 * @param {() => void} action
 */
export function button(label, className, action) {
  const node = el("button", className, label);
  node.type = "button";
  onClick(node, action);
  return node;
}

/**
 * A disclosure whose body is made when it is first opened.
 * @param {string} className
 * @param {Child[]} summary
 * @param {() => Child} body
 */
export function disclosure(className, summary, body) {
  const node = el("details", className, el("summary", "", ...summary));
  node.addEventListener("toggle", () => node.append(body() || ""), { once: true });
  return node;
}

/**
 * Makes Ctrl-Enter, or Cmd-Enter, submit `form`, and calls `action` for one submission at a time.
 * @param {HTMLFormElement} form
 * @param {() => Promise<void>} action
 */
export function onSubmit(form, action) {
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await action().finally(() => form.removeAttribute("aria-busy"));
  });
}
