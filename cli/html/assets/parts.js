// What the widgets are made of. Names from a trace only ever go into textContent.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 */
export function add(parent, tag, className = "", text = "") {
  const child = document.createElement(tag);
  child.className = className;
  child.textContent = text;
  parent.append(child);
  return child;
}

/**
 * @param {Element} parent
 * @param {string} text
 * @param {() => void} action
 */
export function addButton(parent, text, action, description = text) {
  const button = add(parent, "button", "", text);
  if (description !== text) button.ariaLabel = button.title = description;
  button.addEventListener("click", action);
  return button;
}

/**
 * @param {Element} parent
 * @param {string} color any that CSS knows
 * @param {string} name
 */
export function addKey(parent, color, name) {
  const key = add(parent, "span", "key");
  add(key, "i").style.background = color;
  key.append(name);
  return key;
}

/**
 * Lets the keyboard reach an element.
 * @param {HTMLElement} element
 * @param {string} description
 * @param {Record<string, () => void>} actions by key
 */
export function takeKeys(element, description, actions) {
  element.tabIndex = 0;
  element.role = "application";
  element.ariaLabel = description;
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/**
 * Where the pointer is in an element, from 0 to 1.
 * @param {Element} element
 * @param {MouseEvent} event
 */
export function placeIn(element, event) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return {
    x: clamp((event.clientX - left) / width, 0, 1 - 1e-9),
    y: clamp((event.clientY - top) / height, 0, 1 - 1e-9),
  };
}

/**
 * Calls `draw` now, and whenever the element's width or the colours change.
 * @param {Element} element
 * @param {() => void} draw
 */
export function keepDrawn(element, draw) {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (width !== element.clientWidth) requestAnimationFrame(draw);
    width = element.clientWidth;
  }).observe(element);
  addEventListener("themechange", draw);
  draw();
}

/**
 * The width to draw for. While the page is prepared for printing, it still has the screen's.
 * @param {Element} element
 */
export const widthOf = (element) =>
  "printing" in document.documentElement.dataset ? 660 : element.clientWidth;

/** @param {string} variable a colour's, such as "--waiting" */
export function rgbOf(variable) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
  return [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * The least of 1, 2, 5, 10, 20, ... times a power of ten that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return ([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power;
}

// These word figures as analysis/wording/ does.

/** @param {number} value */
const threeDigits = (value) => value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.5e-9) return "0 s";
  if (seconds < 999.5e-9) return `${(seconds * 1e9).toFixed(0)} ns`;
  if (seconds < 999.5e-6) return `${threeDigits(seconds * 1e6)} us`;
  return seconds < 999.5e-3 ? `${threeDigits(seconds * 1e3)} ms` : `${threeDigits(seconds)} s`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = units.findIndex((_, index) => bytes / 1024 ** index < 1023.5);
  return `${power === 0 ? bytes : threeDigits(bytes / 1024 ** power)} ${units[power]}`;
}

/** @param {number} fraction */
export const percent = (fraction) =>
  `${(100 * fraction).toFixed(fraction >= 0.0005 && fraction < 0.0995 ? 1 : 0)} %`;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
