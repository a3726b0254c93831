// The flame graph: its legend, and what the mouse and the keys do in it.
import {CallTree, functionsTo} from './call-tree.js';
import {element, fill, showTooltip, swatch} from './dom.js';
import {describeShare} from './figures.js';
import {FLAME_ROW, kindOfNode, layOutFlame, paintFlame} from './flame-paint.js';
import {remembered} from './selection.js';

/** @typedef {import('./call-tree.js').CallNode} FlameNode */

/** @param {Profile} profile */
function flameLegend(profile) {
  const labels = profile.isDiff ? {grew: 'grew', unchanged: 'the same', shrank: 'shrank'}
    : {python: 'Python', native: 'native', inlined: 'inlined', jit: 'JIT', kernel: 'kernel', waiting: 'waiting', unknown: 'unknown'};
  return element('div', {class: 'legend'},
    ...Object.entries(labels).map(([kind, label]) => element('span', {}, swatch(/** @type {Kind} */ (kind)), label)));
}

export class Flame {
  /** @param {View} view @param {import('./names.js').Names} names */
  constructor(view, names) {
    this.view = view;
    this.names = names;
    this.trees = remembered();
    this.layouts = remembered();
    /** @type {CallTree} */
    this.tree = this.treeFor(view);
    this.zoomed = this.tree.root;
    /** @type {import('./flame-paint.js').Box[][]} */
    this.rows = [];
    /** @type {FlameNode | null} where the keys are */
    this.cursor = null;
    this.canvas = element('canvas', {
      click: (event) => this.choose(this.nodeAt(event)),
      mousemove: (event) => this.hover(event),
      mouseleave: (event) => showTooltip(event),
    });
    this.content = element('div', {}, this.canvas);
    this.port = element('div', {
      'id': 'flame', 'class': 'scrolls', 'tabindex': 0, 'role': 'application', 'data-key': 'flame',
      'aria-label': 'Flame graph. The arrow keys move, Enter zooms in, and Backspace zooms out.',
      'scroll': () => this.paint(), 'keydown': (event) => this.press(event),
    }, this.content);
    this.status = element('span', {'id': 'flame-status', 'aria-live': 'polite'});
    this.element = element('div', {class: 'pane'}, this.port, element('footer', {}, this.status, flameLegend(view.profile)));
    new ResizeObserver(() => this.paint()).observe(this.port);
  }

  /** @param {View} view */
  treeFor({profile, stacks, state}) {
    return this.trees([stacks, state.inverted, state.oldWidths], () => new CallTree(profile, stacks, state.inverted, state.oldWidths));
  }

  /** @param {View} view */
  update(view) {
    const tree = this.treeFor(view), zoomed = tree.find(view.state.zoom);
    const hasMoved = `${view.state.zoom}` !== `${this.view.state.zoom}` || !this.rows.length;
    if (tree !== this.tree || zoomed !== this.zoomed) this.cursor = this.cursor && zoomed;
    this.view = view;
    this.tree = tree;
    this.zoomed = zoomed;
    this.paint();
    // What was zoomed to goes near the top, with room for its callees.
    const top = Math.max(0, zoomed.depth - 3) * FLAME_ROW;
    if (hasMoved && Math.abs(top - this.port.scrollTop) > (top < this.port.scrollTop ? 0 : this.port.clientHeight / 3)) this.port.scrollTop = top;
  }

  paint() {
    const {clientWidth: width, clientHeight: height} = this.port;
    if (!width) return;
    this.rows = this.layouts([this.zoomed, width], () => layOutFlame(this.tree, this.zoomed, width));
    this.content.style.height = `${this.rows.length * FLAME_ROW}px`;
    paintFlame(this.canvas, this, {top: this.port.scrollTop, width, height: Math.min(height, this.rows.length * FLAME_ROW)});
    const node = this.cursor ?? this.zoomed;
    fill(this.status, `${node.func < 0 ? 'all' : this.names.fit(node.func, 40)}: ${describeShare(this.view, node)}`);
  }

  /** @param {MouseEvent} event @returns {FlameNode | undefined} */
  nodeAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor((offsetY + this.port.scrollTop) / FLAME_ROW)];
    return row?.find(({left, width}) => offsetX >= left && offsetX < left + Math.max(width, 1))?.node;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const node = this.nodeAt(event);
    const func = node && this.view.profile.functions[node.func];
    this.canvas.style.cursor = node ? 'pointer' : '';
    if (!node) showTooltip(event);
    else showTooltip(event, element('b', {}, func ? this.names.fit(node.func, 300) : 'all'), describeShare(this.view, node),
      func && element('small', {}, swatch(kindOfNode(this.view.profile, node)), `${kindOfNode(this.view.profile, node)} ${func.module}`));
  }

  /** @param {FlameNode | null | undefined} node */
  choose(node) {
    if (node) this.view.go({zoom: functionsTo(node), func: node.func < 0 ? [] : [node.func], wait: []});
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const node = this.cursor ?? this.zoomed;
    const row = this.rows[node.depth] ?? [], at = row.findIndex((box) => box.node === node);
    /** @type {Record<string, FlameNode | null | undefined>} */
    const moves = {
      ArrowUp: node.parent, ArrowLeft: row[at - 1]?.node, ArrowRight: row[at + 1]?.node,
      ArrowDown: this.rows[node.depth + 1]?.find((box) => box.node.parent === node)?.node,
    };
    if (event.altKey || !(event.key in moves || event.key === 'Enter' || event.key === 'Backspace')) return;
    event.preventDefault();
    this.cursor = moves[event.key] ?? node;
    const top = this.cursor.depth * FLAME_ROW;
    this.port.scrollTop = Math.min(top, Math.max(this.port.scrollTop, top + FLAME_ROW - this.port.clientHeight));
    if (event.key in moves) this.paint();
    else this.choose(event.key === 'Enter' ? node : this.zoomed.parent);
  }
}
