// The ranks over time: a row for each rank or group of ranks, which can be zoomed and read.

import {
  add,
  addButton,
  addKey,
  clamp,
  keepDrawn,
  percent,
  placeIn,
  rgbOf,
  roundStep,
  takeKeys,
  widthOf,
} from "./parts.js";

/**
 * @typedef {object} OverviewData
 * @property {number} from
 * @property {number} to
 * @property {number} columns
 * @property {{name: string, color: string}[]} keys
 * @property {{name: string, first: number, last: number, ranks: number, shares: string[]}[]} rows
 *   with a share for each key and column, as a byte, in Base64
 *
 * @typedef {{rank: number, from: number, to: number}} Instance
 */

const FEWEST_COLUMNS = 12;
const LEAST_SHARE = 0.0005; // that the legend names
const LEAST_BLANK = 0.02; // less may come from rounding

/**
 * For any range of columns, whole or not, the mean of the shares.
 * @param {string} encoded
 * @returns {(begin: number, end: number) => number}
 */
function meansOf(encoded) {
  const bytes = atob(encoded);
  if (!bytes) return () => 0;
  const sums = new Uint32Array(bytes.length + 2);
  for (let at = 0; at <= bytes.length; at++) sums[at + 1] = sums[at] + (bytes.charCodeAt(at) || 0);
  /** @param {number} place */
  const upTo = (place) => {
    const at = Math.floor(place);
    return sums[at] + (place - at) * (sums[at + 1] - sums[at]);
  };
  return (begin, end) => (upTo(end) - upTo(begin)) / (end - begin) / 255;
}

/**
 * A moment, with the digits that tell it from one a step away.
 * @param {number} seconds
 * @param {number} step
 * @param {number} latest gives the unit
 */
function moment(seconds, step, latest) {
  const [factor, unit] = latest >= 1 ? [1, "s"] : latest >= 1e-3 ? [1e3, "ms"] : [1e6, "us"];
  const decimals = clamp(Math.ceil(-Math.log10(step * factor) - 1e-9), 0, 9);
  return `${(seconds * factor).toFixed(decimals)} ${unit}`;
}

export class Overview {
  /**
   * @param {HTMLElement} root
   * @param {OverviewData} data
   */
  constructor(root, data) {
    this.root = root;
    this.data = data;
    this.means = data.rows.map((row) => row.shares.map(meansOf));
    this.rowHeight = clamp(Math.floor(448 / data.rows.length), 4, 56);
    // The view, in columns.
    this.begin = 0;
    this.end = data.columns;
    /** The row that the keys chose; -1 for all. */
    this.row = -1;
    /** @type {Instance | null} */
    this.instance = null;

    const tools = add(root, "div", "tools");
    addButton(tools, "+", () => this.zoom(0.5), "Zoom in");
    addButton(tools, "−", () => this.zoom(2), "Zoom out");
    addButton(tools, "←", () => this.pan(-0.5), "Earlier");
    addButton(tools, "→", () => this.pan(0.5), "Later");
    addButton(tools, "All", () => this.reset(), "Show all of the time");
    add(tools, "span", "note", "Drag to zoom in, or use the keys + − 0 and the arrows.");
    const frame = add(root, "div", "plot");
    this.labels = add(frame, "div", "row-labels");
    this.area = add(frame, "div", "area");
    this.canvas = add(this.area, "canvas");
    this.area.style.height = `${this.rowHeight * data.rows.length}px`;
    this.marker = add(this.area, "div", "marker");
    this.dragged = add(this.area, "div", "dragged");
    this.dragged.hidden = true;
    this.ticks = add(frame, "div", "column-labels");
    this.readout = add(root, "p", "readout");
    this.readout.ariaLive = "polite";

    this.labelRows();
    this.takePointer();
    takeKeys(this.area, "The ranks over time. Plus and minus zoom, and the arrows move.", {
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.reset(),
      Escape: () => this.reset(),
      ArrowLeft: () => this.pan(-0.25),
      ArrowRight: () => this.pan(0.25),
      ArrowUp: () => this.choose(this.row - 1),
      ArrowDown: () => this.choose(this.row + 1),
    });
    keepDrawn(this.area, () => this.draw());
  }

  /** @param {number} column */
  timeAt(column) {
    return this.data.from + (column / this.data.columns) * (this.data.to - this.data.from);
  }

  /** @param {number} time */
  columnAt(time) {
    return ((time - this.data.from) / (this.data.to - this.data.from)) * this.data.columns;
  }

  /** @param {number} share of the view's width */
  columnIn(share) {
    return this.begin + share * (this.end - this.begin);
  }

  /** @param {number} time */
  percentAt(time) {
    return (100 * (this.columnAt(time) - this.begin)) / (this.end - this.begin);
  }

  /**
   * Shows a width in columns, with `column` at the share `at` of it, as far as the ends allow.
   * @param {number} column
   * @param {number} width
   */
  view(column, width, at = 0.5) {
    const shown = Math.min(Math.max(width, FEWEST_COLUMNS), this.data.columns);
    this.begin = clamp(column - at * shown, 0, this.data.columns - shown);
    this.end = this.begin + shown;
    this.draw();
  }

  /** @param {number} factor */
  zoom(factor, at = 0.5) {
    this.view(this.columnIn(at), factor * (this.end - this.begin), at);
  }

  /** @param {number} share */
  pan(share) {
    this.view(this.columnIn(0.5 + share), this.end - this.begin);
  }

  reset() {
    this.row = -1;
    this.instance = null;
    this.view(0, this.data.columns);
  }

  /** @param {number} row */
  choose(row) {
    this.row = clamp(row, -1, this.data.rows.length - 1);
    this.instance = null;
    this.draw();
  }

  /** @param {Instance} instance */
  has({ from, to }) {
    return to > this.data.from && from < this.data.to;
  }

  /** @param {Instance} instance */
  show(instance) {
    const [begin, end] = [this.columnAt(instance.from), this.columnAt(instance.to)];
    this.instance = instance;
    this.row = this.data.rows.findIndex(
      (row) => row.first <= instance.rank && instance.rank <= row.last,
    );
    this.view((begin + end) / 2, Math.max(6 * (end - begin), 4 * FEWEST_COLUMNS));
    this.root.scrollIntoView({ block: "center" });
    this.area.focus({ preventScroll: true });
  }

  takePointer() {
    /** @type {number | null} */
    let start = null;
    const endDrag = () => {
      start = null;
      this.dragged.hidden = true;
    };
    /** @param {PointerEvent} event */
    const point = (event) => {
      const { x, y } = placeIn(this.area, event);
      const pixel = (this.end - this.begin) / this.area.clientWidth;
      const begin = Math.floor(this.columnIn(x));
      const end = Math.min(begin + Math.ceil(pixel), this.data.columns);
      this.read(Math.floor(y * this.data.rows.length), begin, end);
      if (start === null) return;
      this.dragged.hidden = false;
      this.dragged.style.left = `${100 * Math.min(start, x)}%`;
      this.dragged.style.width = `${100 * Math.abs(x - start)}%`;
    };
    this.area.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      start = placeIn(this.area, event).x;
      this.area.setPointerCapture(event.pointerId);
      point(event);
    });
    this.area.addEventListener("pointermove", point);
    this.area.addEventListener("pointerup", (event) => {
      const { x } = placeIn(this.area, event);
      if (start !== null && Math.abs(x - start) * this.area.clientWidth > 6)
        this.view(this.columnIn((start + x) / 2), Math.abs(x - start) * (this.end - this.begin));
      endDrag();
    });
    this.area.addEventListener("pointercancel", endDrag);
    this.area.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "mouse") this.read(this.row, this.begin, this.end);
    });
    this.area.addEventListener("dblclick", () => this.reset());
    // The wheel alone scrolls the page. A pinch on a touchpad comes with Ctrl.
    this.area.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey) return;
        event.preventDefault();
        this.zoom(2 ** clamp(event.deltaY / 60, -0.5, 0.5), placeIn(this.area, event).x);
      },
      { passive: false },
    );
  }

  /**
   * Gives the shares of a row, or with -1 of all, as the legend.
   * @param {number} chosen
   * @param {number} begin
   * @param {number} end
   */
  read(chosen, begin, end) {
    const { keys, rows } = this.data;
    const [from, to] = [this.timeAt(begin), this.timeAt(end)];
    const step = Math.max((to - from) / 100, this.timeAt(1) - this.data.from);
    const who =
      chosen >= 0 ? rows[chosen].name : rows.length > 1 ? "all these ranks" : rows[0].name;
    this.readout.replaceChildren();
    add(this.readout, "b", "", `${who}, ${moment(from, step, to)} to ${moment(to, step, to)}`);
    let blank = 1;
    keys.forEach((key, index) => {
      const share = this.shareOf(index, chosen, begin, end);
      blank -= share;
      if (Math.max(share, this.shareOf(index, -1, 0, this.data.columns)) >= LEAST_SHARE)
        addKey(this.readout, `var(${key.color})`, `${key.name} ${percent(share)}`);
    });
    if (blank >= LEAST_BLANK)
      addKey(this.readout, "none", `blank ${percent(blank)}`).classList.add("blank");
  }

  /**
   * @param {number} key
   * @param {number} chosen a row, or -1 for all
   * @param {number} begin
   * @param {number} end
   */
  shareOf(key, chosen, begin, end) {
    if (chosen >= 0) return this.means[chosen][key](begin, end);
    let [sum, ranks] = [0, 0];
    this.data.rows.forEach((row, index) => {
      sum += row.ranks * this.means[index][key](begin, end);
      ranks += row.ranks;
    });
    return sum / ranks;
  }

  labelRows() {
    const { rows } = this.data;
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(16 / this.rowHeight)));
    for (let row = 0; row < rows.length; row += every)
      add(this.labels, "span", "", String(rows[row].first)).style.top =
        `${(100 * (row + 0.5)) / rows.length}%`;
    this.labels.style.width = `${String(rows[rows.length - 1].first).length + 1}ch`;
  }

  draw() {
    this.paint();
    const [from, to] = [this.timeAt(this.begin), this.timeAt(this.end)];
    const step = roundStep(((to - from) * 80) / widthOf(this.area));
    this.ticks.replaceChildren();
    for (let tick = Math.ceil(from / step); tick * step <= to; tick++)
      if (this.percentAt(tick * step) < 100 - 2500 / widthOf(this.area))
        add(this.ticks, "span", "", moment(tick * step, step, to)).style.left =
          `${this.percentAt(tick * step)}%`;

    const left = this.instance ? clamp(this.percentAt(this.instance.from), -1, 101) : 0;
    const right = this.instance ? clamp(this.percentAt(this.instance.to), -1, 101) : 100;
    this.marker.hidden = this.row < 0;
    Object.assign(this.marker.style, {
      left: `${left}%`,
      width: `${right - left}%`,
      top: `${this.row * this.rowHeight}px`,
      height: `${this.rowHeight}px`,
    });
    this.read(this.row, this.begin, this.end);
  }

  // In each column of pixels, a row's shares are stacked, with the first key's on top. A pixel that
  // several share has their mixed colour, so each keeps its true area.
  paint() {
    const ratio =
      "printing" in document.documentElement.dataset ? 2 : Math.min(devicePixelRatio, 2);
    const width = Math.max(1, Math.round(widthOf(this.area) * ratio));
    const rowPixels = Math.round(this.rowHeight * ratio);
    const filled = this.rowHeight >= 8 ? rowPixels - Math.ceil(rowPixels / 20) : rowPixels;
    const image = new ImageData(width, rowPixels * this.means.length);
    const paper = rgbOf("--paper");
    const colors = this.data.keys.map((key) =>
      rgbOf(key.color).map((part, channel) => part - paper[channel]),
    );
    const strip = new Float32Array(3 * rowPixels);
    for (let row = 0; row < this.means.length; row++)
      for (let x = 0; x < width; x++) {
        const [begin, end] = [this.columnIn(x / width), this.columnIn((x + 1) / width)];
        strip.fill(0);
        let bottom = filled;
        for (let key = colors.length - 1; key >= 0; key--) {
          const top = Math.max(0, bottom - filled * this.means[row][key](begin, end));
          for (let y = Math.floor(top); y < bottom; y++) {
            const covered = Math.min(y + 1, bottom) - Math.max(y, top);
            for (let channel = 0; channel < 3; channel++)
              strip[3 * y + channel] += covered * colors[key][channel];
          }
          bottom = top;
        }
        for (let y = 0; y < rowPixels; y++) {
          const at = 4 * ((row * rowPixels + y) * width + x);
          for (let channel = 0; channel < 3; channel++)
            image.data[at + channel] = paper[channel] + strip[3 * y + channel];
          image.data[at + 3] = 255;
        }
      }
    this.canvas.width = image.width;
    this.canvas.height = image.height;
    this.canvas.getContext("2d")?.putImageData(image, 0, 0);
  }
}
