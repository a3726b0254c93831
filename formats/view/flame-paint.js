// Lays out and paints the flame graph.
import {prepareCanvas, theme, visible} from './dom.js';

export const FLAME_ROW = 19;
const NARROWEST_BOX = 0.6;

/** @typedef {import('./call-tree.js').CallNode} CallNode */
/** @typedef {{node: CallNode, left: number, width: number}} Box */

/**
 * The boxes of each row. The zoomed node and those above it take the whole width.
 * @param {import('./call-tree.js').CallTree} tree
 * @param {CallNode} zoomed
 * @param {number} width
 */
export function layOutFlame(tree, zoomed, width) {
  /** @type {Box[][]} */
  const rows = [];
  for (let node = /** @type {CallNode | null} */ (zoomed); node; node = node.parent) rows.push([{node, left: 0, width}]);
  rows.reverse();
  const scale = width / zoomed.width;
  for (let row = rows[zoomed.depth]; ; rows.push(row)) {
    const above = row;
    row = [];
    for (const {node} of above) {
      for (const child of tree.children(node)) {
        if (!(child.width * scale >= NARROWEST_BOX)) break;
        row.push({node: child, left: (child.offset - zoomed.offset) * scale, width: child.width * scale});
      }
    }
    if (!row.length) return rows;
  }
}

/** @param {Profile} profile @param {CallNode} node @returns {Kind} */
export const kindOfNode = (profile, node) => node.isInlined ? 'inlined' : profile.functions[node.func].kind;

/**
 * Neighbours of one kind differ a little in shade.
 * @param {View} view
 * @param {CallNode} node
 * @param {(name: string) => string} colours
 */
function colourOfNode(view, node, colours) {
  if (node.func < 0) return colours('unchanged');
  if (view.profile.isDiff) {
    // A change counts by its share of the frame, but noise in a small frame stays pale.
    const change = node.weight - node.before, {all} = view.stacks;
    const strength = Math.abs(change) / Math.max(node.weight, node.before, all.before / 50);
    return `color-mix(in srgb, ${colours(change > 0 ? 'grew' : 'shrank')} ${Math.round(Math.min(1, 1.3 * strength) * 20) * 5}%, ${colours('unchanged')})`;
  }
  const [hue, saturation, lightness] = colours(kindOfNode(view.profile, node)).split(' ').map(parseFloat);
  const shade = (node.func * 0.618034 % 1) - 0.5;
  return `hsl(${Math.round(hue + 12 * shade)} ${saturation}% ${Math.round(lightness + 7 * shade)}%)`;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{view: View, names: import('./names.js').Names, rows: Box[][], zoomed: CallNode, cursor: CallNode | null}} flame
 * @param {{top: number, width: number, height: number}} port the part that is on the screen
 */
export function paintFlame(canvas, {view, names, rows, zoomed, cursor}, port) {
  const context = prepareCanvas(canvas, port.width, port.height);
  const colours = theme();
  context.font = `11px ${colours('mono')}`;
  const letter = context.measureText('m').width;
  for (let depth = Math.floor(port.top / FLAME_ROW); depth < rows.length && depth * FLAME_ROW < port.top + port.height; depth++) {
    const y = depth * FLAME_ROW - port.top;
    for (const {node, left, width} of rows[depth]) {
      const isMatch = view.matches?.[node.func];
      const opacity = view.matches ? (isMatch ? 1 : 0.3) : depth < zoomed.depth ? 0.5 : 1;
      context.globalAlpha = opacity;
      context.fillStyle = isMatch ? colours('match') : colourOfNode(view, node, colours);
      context.fillRect(left, y, width > 2 ? width - 1 : width, FLAME_ROW - 1);
      context.globalAlpha = Math.max(opacity, 0.65);
      const room = Math.floor((width - 7) / letter);
      context.fillStyle = colours('text');
      if (room >= 3) context.fillText(visible(node.func < 0 ? 'all' : names.fit(node.func, room)), left + 4, y + FLAME_ROW / 2, width - 6);
      if (node !== cursor && node.func !== view.state.func[0]) continue;
      context.globalAlpha = 1;
      context.strokeStyle = colours(node === cursor ? 'accent' : 'text');
      context.lineWidth = node === cursor ? 2 : 1;
      context.strokeRect(left + 0.5, y + 0.5, Math.max(1, width - 2), FLAME_ROW - 2);
    }
  }
}
