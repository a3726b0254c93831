// Adds up weighed paths by function, by neighbour and by line. The rules are trace-report's: a
// sample counts once in a total, however often its stack passes through.
import {emptyCosts} from './selection.js';

class Tallies {
  /** @param {Weighed} weighed @param {number} size */
  constructor(weighed, size) {
    this.weighed = weighed;
    this.self = emptyCosts(size);
    this.total = emptyCosts(size);
    this.lastPath = new Int32Array(size).fill(-1);
  }

  /** @param {Costs} costs @param {number} key @param {number} path */
  addTo(costs, key, path) {
    costs.weight[key] += this.weighed.weight[path];
    costs.count[key] += this.weighed.count[path];
    costs.before[key] += this.weighed.before[path];
  }

  /** @param {number} key @param {number} path @param {boolean} isSelf */
  add(key, path, isSelf) {
    if (isSelf) this.addTo(this.self, key, path);
    if (this.lastPath[key] !== path) this.addTo(this.total, key, path);
    this.lastPath[key] = path;
  }

  /** @returns {Map<number, Tally>} */
  result() {
    /** @param {Costs} costs @param {number} key */
    const cost = (costs, key) => ({weight: costs.weight[key], count: costs.count[key], before: costs.before[key]});
    const result = new Map();
    this.lastPath.forEach((path, key) => {
      if (path >= 0) result.set(key, {self: cost(this.self, key), total: cost(this.total, key)});
    });
    return result;
  }
}

/**
 * @param {Weighed} weighed
 * @param {Int32Array} keys by frame; negative for one that does not count
 * @param {number} size above every key
 */
export function tallyFrames(weighed, keys, size) {
  const tallies = new Tallies(weighed, size);
  const {starts, frames} = weighed.paths;
  for (const path of weighed.active) {
    for (let at = starts[path], end = starts[path + 1]; at < end; at++) {
      if (keys[frames[at]] >= 0) tallies.add(keys[frames[at]], path, at + 1 === end);
    }
  }
  return tallies.result();
}

/**
 * The function's callers or callees, but for itself. The number of functions stands for none.
 * @param {View} view @param {number} func @param {-1 | 1} direction -1 for callers
 */
export function tallyNeighbours({profile, stacks}, func, direction) {
  const none = profile.functions.length;
  const tallies = new Tallies(stacks, none + 1);
  const {starts, frames} = stacks.paths;
  const functionOf = profile.frames.func;
  for (const path of stacks.active) {
    for (let at = starts[path], end = starts[path + 1]; at < end; at++) {
      if (functionOf[frames[at]] !== func) continue;
      const next = at + direction;
      const neighbour = next < starts[path] || next === end ? none : functionOf[frames[next]];
      if (neighbour !== func) tallies.add(neighbour, path, false);
    }
  }
  return tallies.result();
}

/**
 * The cost of the samples with any of the functions in their stack.
 * @param {Profile} profile
 * @param {Weighed} weighed
 * @param {Uint8Array} matches
 */
export function tallyMatches(profile, weighed, matches) {
  const keys = profile.frames.func.map((func) => matches[func] ? 0 : -1);
  return tallyFrames(weighed, keys, 1).get(0)?.total ?? {weight: 0, count: 0, before: 0};
}
