// The flame graph's tree. A node gets its children only when they are asked for, so the time that
// it takes follows what is drawn.

/**
 * @typedef {object} CallNode
 * @property {number} func -1 at the root
 * @property {number} depth
 * @property {CallNode | null} parent
 * @property {number} first its paths are those of the tree's `order` from here
 * @property {number} end up to here
 * @property {number} weight
 * @property {number} count
 * @property {number} before
 * @property {number} width the weight that it is drawn by
 * @property {number} offset the width to the left of it
 * @property {boolean} isInlined in all of its paths
 * @property {CallNode[] | null} children widest first
 */

export class CallTree {
  /**
   * @param {Profile} profile
   * @param {Weighed} weighed
   * @param {boolean} inverted
   * @param {boolean} oldWidths
   */
  constructor(profile, weighed, inverted, oldWidths) {
    this.profile = profile;
    this.weighed = weighed;
    this.inverted = inverted;
    this.oldWidths = oldWidths;
    this.order = weighed.active.slice();
    this.sorted = new Int32Array(this.order.length);
    this.childOf = new Int32Array(this.order.length);
    this.childByFunction = new Int32Array(profile.functions.length).fill(-1);
    /** @type {CallNode} */
    this.root = {...this.makeNode(-1, null), ...weighed.all, end: this.order.length, isInlined: false};
    this.root.width = oldWidths ? weighed.all.before : weighed.all.weight;
  }

  /** @param {number} func @param {CallNode | null} parent @returns {CallNode} */
  makeNode(func, parent) {
    return {func, depth: parent ? parent.depth + 1 : 0, parent, first: 0, end: 0, weight: 0, count: 0, before: 0,
      width: 0, offset: 0, isInlined: true, children: null};
  }

  /**
   * Adds up the node's paths by their next function. Each child's `end` is its number of paths.
   * @param {CallNode} node
   */
  group(node) {
    const {paths: {starts, frames}, weight, count, before} = this.weighed;
    const {func, inlined} = this.profile.frames;
    /** @type {CallNode[]} */
    const children = [];
    for (let i = node.first; i < node.end; i++) {
      const path = this.order[i];
      this.childOf[i] = -1;
      if (starts[path + 1] - starts[path] <= node.depth) continue;
      const frame = frames[this.inverted ? starts[path + 1] - 1 - node.depth : starts[path] + node.depth];
      if (this.childByFunction[func[frame]] < 0) {
        this.childByFunction[func[frame]] = children.push(this.makeNode(func[frame], node)) - 1;
      }
      const child = children[this.childOf[i] = this.childByFunction[func[frame]]];
      child.weight += weight[path];
      child.count += count[path];
      child.before += before[path];
      child.isInlined = child.isInlined && inlined[frame] > 0;
      child.end++;
    }
    return children;
  }

  /** @param {CallNode} node */
  children(node) {
    if (node.children) return node.children;
    const children = this.group(node);
    let next = node.first;
    for (const child of children) {
      this.childByFunction[child.func] = -1;
      child.width = this.oldWidths ? child.before : child.weight;
      child.first = next;
      next += child.end;
      child.end = child.first;
    }
    for (let i = node.first; i < node.end; i++) {
      this.sorted[this.childOf[i] < 0 ? next++ : children[this.childOf[i]].end++] = this.order[i];
    }
    for (let i = node.first; i < node.end; i++) this.order[i] = this.sorted[i];
    node.children = children.sort((a, b) => b.width - a.width || a.func - b.func);
    let offset = node.offset;
    for (const child of children) {
      child.offset = offset;
      offset += child.width;
    }
    return children;
  }

  /**
   * The node at the end of these functions, or the last one that the selection still has.
   * @param {number[]} functions
   */
  find(functions) {
    let node = this.root;
    for (const func of functions) {
      const child = this.children(node).find((each) => each.func === func && each.width);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

/** @param {CallNode} node */
export function functionsTo(node) {
  const functions = [];
  for (let at = node; at.parent; at = at.parent) functions.push(at.func);
  return functions.reverse();
}
