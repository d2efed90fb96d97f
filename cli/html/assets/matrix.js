// The traffic between pairs of ranks, or of blocks of ranks, as a heat map.

import {
  add,
  addButton,
  clamp,
  counted,
  keepDrawn,
  placeIn,
  rgbOf,
  size,
  takeKeys,
} from "./parts.js";

/**
 * @typedef {object} MatrixData
 * @property {number} first
 * @property {number} last rank
 * @property {number} ranksEach
 * @property {number} side in blocks
 * @property {string} noun what is counted
 * @property {[number, number, number][]} cells side * sender + receiver, count and bytes
 */

const SVG = "http://www.w3.org/2000/svg";
const HEAT_STEPS = 8;
const MOST_LABELLED_SIDE = 4;

export class Matrix {
  /**
   * @param {HTMLElement} root
   * @param {MatrixData} data
   */
  constructor(root, data) {
    this.data = data;
    this.cells = new Map(data.cells.map(([index, count, bytes]) => [index, { count, bytes }]));
    /** @type {"bytes" | "count"} */
    this.figure = data.cells.some((cell) => cell[2] > 0) ? "bytes" : "count";
    this.chosen = data.cells.reduce((most, cell) => (cell[2] > most[2] ? cell : most))[0];

    const tools = add(root, "div", "tools");
    this.buttons = {
      bytes: addButton(tools, "bytes", () => this.weigh("bytes")),
      count: addButton(tools, `${data.noun}s`, () => this.weigh("count")),
    };
    add(tools, "span", "note", "Point at a cell, or use the arrows.");
    const frame = add(root, "div", "plot");
    frame.style.maxWidth = `${Math.min(40 + 105 * data.side, 520)}px`;
    const senders = add(frame, "div", "row-labels");
    this.area = add(frame, "div", "area");
    this.picture = this.area.appendChild(document.createElementNS(SVG, "svg"));
    this.picture.setAttribute("viewBox", `0 0 ${data.side} ${data.side}`);
    this.texts = add(this.area, "div", "cells");
    this.texts.style.gridTemplate = `repeat(${data.side}, 1fr) / repeat(${data.side}, 1fr)`;
    this.marker = add(this.area, "div", "marker");
    const receivers = add(frame, "div", "column-labels");
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(data.side / (data.last < 100 ? 16 : 6))));
    for (let block = 0; block < data.side; block += every) {
      const rank = String(data.first + block * data.ranksEach);
      const place = `${(100 * (block + 0.5)) / data.side}%`;
      add(senders, "span", "", rank).style.top = place;
      add(receivers, "span", "", rank).style.left = place;
    }
    senders.style.width = `${String(data.last).length + 1}ch`;
    this.scale = add(root, "p", "legend");
    this.readout = add(root, "p", "readout");
    this.readout.ariaLive = "polite";

    /** @param {PointerEvent} event */
    const point = (event) => {
      const { x, y } = placeIn(this.area, event);
      this.choose(Math.floor(y * data.side), Math.floor(x * data.side));
    };
    this.area.addEventListener("pointermove", point);
    this.area.addEventListener("pointerdown", point);
    takeKeys(this.area, "A matrix of senders and receivers. The arrows choose a cell.", {
      ArrowUp: () => this.move(-1, 0),
      ArrowDown: () => this.move(1, 0),
      ArrowLeft: () => this.move(0, -1),
      ArrowRight: () => this.move(0, 1),
    });
    this.move(0, 0);
    keepDrawn(this.area, () => this.draw());
  }

  /** @param {"bytes" | "count"} figure */
  weigh(figure) {
    this.figure = figure;
    this.draw();
  }

  /**
   * @param {number} down
   * @param {number} right
   */
  move(down, right) {
    const { side } = this.data;
    this.choose(
      clamp(Math.floor(this.chosen / side) + down, 0, side - 1),
      clamp((this.chosen % side) + right, 0, side - 1),
    );
  }

  /** @param {number} block */
  nameOf(block) {
    const first = this.data.first + block * this.data.ranksEach;
    const last = Math.min(first + this.data.ranksEach - 1, this.data.last);
    return first === last ? `rank ${first}` : `ranks ${first}-${last}`;
  }

  /**
   * @param {number} sender
   * @param {number} receiver
   */
  choose(sender, receiver) {
    const share = 100 / this.data.side;
    this.chosen = sender * this.data.side + receiver;
    this.marker.style.cssText = `left:${receiver * share}%;top:${sender * share}%;width:${share}%;height:${share}%`;
    const { count, bytes } = this.cells.get(this.chosen) ?? { count: 0, bytes: 0 };
    this.readout.replaceChildren();
    add(this.readout, "b", "", `${this.nameOf(sender)} to ${this.nameOf(receiver)}`);
    add(this.readout, "span", "", counted(count, this.data.noun));
    add(this.readout, "span", "", size(bytes));
  }

  /** @param {number} value */
  wordsFor(value) {
    return this.figure === "bytes" ? size(value) : value.toLocaleString("en-US");
  }

  draw() {
    const { side } = this.data;
    const values = [...this.cells.values()].map((cell) => cell[this.figure]);
    const [least, most] = [Math.max(1, Math.min(...values)), Math.max(1, ...values)];
    const isLogarithmic = most > 100 * least;

    const outlines = Array.from({ length: HEAT_STEPS }, () => "");
    const filled = side <= 64 ? 1 - side / 300 : 1;
    this.texts.replaceChildren();
    for (const [index, { [this.figure]: value }] of this.cells) {
      const [row, column] = [Math.floor(index / side), index % side];
      const heat = isLogarithmic
        ? Math.log(Math.max(value, 1) / least) / Math.log(most / least)
        : value / most;
      const step = clamp(Math.floor(heat * HEAT_STEPS), 0, HEAT_STEPS - 1);
      outlines[step] += `M${column} ${row}h${filled}v${filled}h-${filled}z`;
      if (side > MOST_LABELLED_SIDE) continue;
      const text = add(this.texts, "span", "", this.wordsFor(value));
      text.style.gridArea = `${row + 1} / ${column + 1}`;
      const [red, green, blue] = rgbOf(`--heat${step}`);
      text.style.color = 0.3 * red + 0.6 * green + 0.1 * blue > 130 ? "black" : "white";
    }

    this.picture.replaceChildren();
    outlines.forEach((outline, step) => {
      const path = this.picture.appendChild(document.createElementNS(SVG, "path"));
      path.setAttribute("d", outline);
      path.style.fill = `var(--heat${step})`;
    });

    this.scale.replaceChildren();
    add(this.scale, "span", "", "Rows send, columns receive.");
    const key = add(this.scale, "span", "key ramp", this.wordsFor(isLogarithmic ? least : 0));
    for (let step = 0; step < HEAT_STEPS; step++)
      add(key, "i").style.background = `var(--heat${step})`;
    key.append(this.wordsFor(most) + (isLogarithmic ? ", logarithmic" : ""));
    for (const [figure, button] of Object.entries(this.buttons))
      button.ariaPressed = String(figure === this.figure);
  }
}
