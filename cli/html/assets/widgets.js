// Starts a page's widgets, each from the JSON that it holds.

import { Flame } from "./flame.js";
import { Matrix } from "./matrix.js";
import { Overview } from "./overview.js";
import { addButton } from "./parts.js";

/**
 * @template Widget
 * @param {string} name
 * @param {(root: HTMLElement, data: any) => Widget} start
 */
function startAll(name, start) {
  /** @type {NodeListOf<HTMLElement>} */
  const roots = document.querySelectorAll(`[data-widget=${name}]`);
  return [...roots].map((root) => start(root, JSON.parse(root.firstChild?.textContent ?? "")));
}

const overview = startAll("overview", (root, data) => new Overview(root, data)).at(0);
const flames = startAll("flame", (root, data) => new Flame(root, data));
startAll("matrix", (root, data) => new Matrix(root, data));

// From a finding to the pictures.
startAll("links", (root, { instance, code }) => {
  if (instance && overview?.has(instance))
    addButton(root, "Show when and where", () => overview.show(instance));
  const flame = flames.find((graph) => graph.has(code));
  if (flame) addButton(root, "Show the function", () => flame.show(code));
});
