// A flame graph, with callers on top. Any box can be widened to fill it.

import {
  add,
  addButton,
  addKey,
  duration,
  keepDrawn,
  percent,
  takeKeys,
  widthOf,
} from "./parts.js";

/**
 * @typedef {object} FlameData
 * @property {boolean} byTime else by caused waiting
 * @property {boolean} knowsWaiting
 * @property {[number, string, string, string, number, number, number, number, number][]} nodes
 *   the parent's index, name, place, kind, left edge, total, self, caused and blamed; parents first
 *
 * @typedef {object} FlameNode
 * @property {FlameNode | undefined} parent
 * @property {FlameNode[]} children from left to right
 * @property {number} depth
 * @property {string} name
 * @property {string} where
 * @property {string} kind own, library or none
 * @property {number} left
 * @property {number} width
 * @property {number} total
 * @property {number} self
 * @property {number} caused the waiting that it and its callees cause
 * @property {number} blamed the part of that for which it is the function to change
 */

const BOX_HEIGHT = 21;
const CALLERS_SHOWN = 3;
const LEVELS_SHOWN = 32;
const NARROWEST_LEVEL = 14; // pixels

/** @param {FlameData} data */
function treeOf(data) {
  /** @type {FlameNode[]} */
  const nodes = [];
  for (const [above, name, where, kind, left, total, self, caused, blamed] of data.nodes) {
    const parent = nodes.at(above);
    const depth = parent ? parent.depth + 1 : 0;
    const width = data.byTime ? total : caused;
    const node = {
      parent,
      children: [],
      depth,
      name,
      where,
      kind,
      left,
      width,
      total,
      self,
      caused,
      blamed,
    };
    parent?.children.push(node);
    nodes.push(node);
  }
  for (const node of nodes) node.children.sort((a, b) => a.left - b.left);
  return nodes;
}

export class Flame {
  /**
   * @param {HTMLElement} root
   * @param {FlameData} data
   */
  constructor(root, data) {
    this.root = root;
    this.data = data;
    this.nodes = treeOf(data);
    this.widened = this.chosen = this.nodes[0];
    /** @type {Map<FlameNode, HTMLElement>} */
    this.boxes = new Map();
    this.width = 0; // in pixels

    const tools = add(root, "div", "tools");
    this.search = add(tools, "input");
    this.search.type = "search";
    this.search.ariaLabel = this.search.placeholder = "Find a function";
    this.search.addEventListener("input", () => this.draw());
    addButton(tools, "All", () => this.widen(this.nodes[0]), "Show all functions");
    this.hint = add(tools, "span", "note");
    this.area = add(root, "div", "boxes");
    this.readout = add(root, "p", "readout");
    this.readout.ariaLive = "polite";
    this.deeper = add(root, "p", "note hint", "There are deeper calls; widen a box to see them.");
    const legend = add(root, "p", "legend");
    const names = {
      guilty: "makes other ranks wait",
      own: "the program's own",
      library: "a library's",
      none: "no function",
    };
    for (const [kind, name] of Object.entries(names))
      if (this.nodes.some((node) => node.parent && this.kindOf(node) === kind))
        addKey(legend, `var(--${kind})`, name);

    this.area.addEventListener("pointerleave", () => this.read(this.chosen));
    takeKeys(this.area, "A flame graph. The arrows choose a function, and Enter widens it.", {
      ArrowUp: () => this.choose(this.chosen.parent),
      ArrowDown: () =>
        this.choose(
          this.chosen.children.find((child) => this.boxes.has(child)) ?? this.chosen.children[0],
        ),
      ArrowLeft: () => this.chooseSibling(-1),
      ArrowRight: () => this.chooseSibling(1),
      Enter: () => this.widen(this.chosen),
      Escape: () => this.widen(this.nodes[0]),
    });
    keepDrawn(this.area, () => this.draw());
  }

  /** @param {FlameNode} node */
  kindOf(node) {
    const all = this.nodes[0];
    // A function that causes a trifle should not catch the eye.
    const least = Math.max(0.05 * all.caused, this.data.byTime ? 0.002 * all.total : 0);
    return node.kind !== "none" && node.blamed > least ? "guilty" : node.kind;
  }

  /** @param {string} name */
  has(name) {
    return this.nodes.some((node) => node.name === name);
  }

  /** @param {string} name */
  show(name) {
    this.widened = this.nodes[0];
    this.draw();
    this.choose(this.nodes.find((node) => node.name === name));
    this.root.scrollIntoView({ block: "center" });
    this.area.focus({ preventScroll: true });
  }

  /** @param {FlameNode} node */
  widen(node) {
    this.widened = this.chosen = node;
    this.draw();
  }

  /** @param {FlameNode | undefined} node */
  choose(node) {
    if (!node) return;
    this.chosen = node;
    if (!this.boxes.has(node)) this.widened = node;
    this.draw();
  }

  /** @param {number} step */
  chooseSibling(step) {
    const siblings = this.chosen.parent?.children ?? [];
    this.choose(siblings[siblings.indexOf(this.chosen) + step]);
  }

  /** @param {FlameNode} node */
  read(node) {
    const share = `(${percent(node.width / this.nodes[0].width)})`;
    const caused = `causes ${duration(node.caused)} of waiting`;
    const figures = this.data.byTime
      ? [`${duration(node.total)} in total ${share}`, `${duration(node.self)} self`]
      : [`${caused} ${share}`];
    if (this.data.byTime && this.data.knowsWaiting && node.kind !== "none") figures.push(caused);
    this.readout.replaceChildren();
    add(this.readout, "b", "", node.name);
    for (const text of [node.where, ...figures]) if (text) add(this.readout, "span", "", text);
  }

  /** @param {FlameNode} node */
  isFound(node) {
    const words = this.search.value.toLowerCase();
    return words !== "" && node.name.toLowerCase().includes(words);
  }

  /**
   * @param {FlameNode} node
   * @param {number} level
   * @param {number} left these two are shares of the graph's width
   * @param {number} width
   */
  addBox(node, level, left, width) {
    const box = add(this.area, "div", "box", width * this.width > 24 ? node.name : "");
    box.classList.toggle("chosen", node === this.chosen);
    box.classList.toggle("found", this.isFound(node));
    box.classList.toggle("caller", node.depth < this.widened.depth);
    box.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${level * BOX_HEIGHT}px`;
    box.style.background = `var(--${this.kindOf(node)})`;
    box.addEventListener("pointerenter", () => this.read(node));
    box.addEventListener("click", () => this.widen(node));
    this.boxes.set(node, box);
  }

  draw() {
    const { widened } = this;
    const top = Math.max(0, widened.depth - CALLERS_SHOWN);
    this.width = Math.max(widthOf(this.root), NARROWEST_LEVEL + 1);
    const pixel = widened.width / this.width;
    this.boxes.clear();
    this.area.replaceChildren();
    for (let node = widened.parent; node && node.depth >= top; node = node.parent)
      this.addBox(node, node.depth - top, 0, 1);
    // The graph ends with the last level that has room for a word.
    let level = widened.depth - top;
    let nodes = [widened];
    const isWide = (/** @type {FlameNode} */ node) => node.width >= NARROWEST_LEVEL * pixel;
    for (; nodes.some(isWide) && level < LEVELS_SHOWN; level++) {
      for (const node of nodes)
        this.addBox(
          node,
          level,
          (node.left - widened.left) / widened.width,
          node.width / widened.width,
        );
      nodes = nodes.flatMap((node) => node.children).filter((child) => child.width >= pixel);
    }
    this.area.style.height = `${level * BOX_HEIGHT}px`;
    this.deeper.hidden = nodes.length === 0;
    this.hint.textContent = this.search.value
      ? this.describeFound()
      : "Click a box to widen it, or use the arrows and Enter.";
    this.read(this.chosen);
  }

  describeFound() {
    let width = 0;
    const queue = [...this.nodes[0].children];
    for (const node of queue)
      if (this.isFound(node)) width += node.width;
      else queue.push(...node.children);
    return width > 0
      ? `Found ${duration(width)} (${percent(width / this.nodes[0].width)}).`
      : "Found none.";
  }
}
