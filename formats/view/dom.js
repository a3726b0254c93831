// Making elements. Text only ever becomes a text node, so no name can be taken for markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Controls and the marks that turn text around could disguise a name.
 * @param {string} text
 */
export const visible = (text) => text.replace(/(?!\n)[\p{Cc}\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu,
  (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child ? [typeof child === 'string' ? visible(child) : child] : []));
}

/**
 * An attribute whose value is a function listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => void)>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') made.addEventListener(name, value);
    else if (value !== undefined && value !== false) made.setAttribute(name, value === true ? '' : visible(`${value}`));
  }
  fill(made, ...children);
  return made;
}

/** @param {string} text */
export const remark = (text) => element('p', {class: 'remark'}, text);

/** @param {Kind} kind */
export const swatch = (kind) => element('i', {class: `swatch ${kind}`, title: kind});

/**
 * Makes a list one stop for Tab, inside which the arrow keys move.
 * @param {HTMLElement} list
 * @param {string} selector
 */
export function rove(list, selector) {
  const items = () => /** @type {HTMLElement[]} */ ([...list.querySelectorAll(selector)]);
  const all = items();
  const current = all.find((item) => item.getAttribute('aria-selected') === 'true') ?? all[0];
  for (const item of all) item.tabIndex = item === current ? 0 : -1;
  list.onkeydown = (event) => {
    const now = items(), target = /** @type {HTMLElement} */ (event.target), at = now.indexOf(target);
    /** @type {Record<string, number>} */
    const moves = {ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: now.length - 1};
    const next = now[moves[event.key]];
    if (at < 0 || event.altKey || !(next || event.key === 'Enter')) return;
    event.preventDefault();
    if (next) {
      target.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    } else {
      target.click();
    }
  };
  return list;
}

/**
 * Clears a canvas, and makes its pixels those of the screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = 'middle';
  return context;
}

/** Reads the colours and fonts of theme.css. */
export function theme() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => known[name] ?? (known[name] = style.getPropertyValue(`--${name}`).trim());
}

export const tooltip = element('div', {id: 'tooltip', role: 'tooltip', hidden: true});

/** @param {{clientX: number, clientY: number}} at @param {Child[]} lines none to hide it */
export function showTooltip(at, ...lines) {
  const GAP = 14;
  tooltip.hidden = !lines.length;
  fill(tooltip, ...lines.map((line) => line && element('div', {}, line)));
  const below = at.clientY + GAP + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(at.clientX + GAP, innerWidth - tooltip.offsetWidth - GAP))}px`;
  tooltip.style.top = `${below ? at.clientY + GAP : at.clientY - GAP - tooltip.offsetHeight}px`;
}
