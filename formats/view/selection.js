// Works out what a state selects: the samples of an event in some threads and some time, as weighed
// call paths.
import {isWait, Span} from './data.js';

/**
 * Keeps the last result of a function, for as long as its key and its owner stay the same.
 * @template T
 * @returns {(key: unknown[], make: () => T) => T}
 */
export function remembered() {
  /** @type {{key: unknown[], value: T} | undefined} */
  let last;
  return (key, make) => {
    const old = last?.key;
    if (!last || !old || key.some((part, i) => part !== old[i])) last = {key, value: make()};
    return last.value;
  };
}

/** @param {number} size @returns {Costs} */
export const emptyCosts = (size) => (
  {weight: new Float64Array(size), count: new Float64Array(size), before: new Float64Array(size)});

/**
 * Which of a shape's nodes a state shows.
 * @param {Profile} profile
 * @param {State} state
 * @param {boolean} isFlat
 */
export function variantOf(profile, state, isFlat) {
  const view = profile.views === 1 ? 0 : ['mixed', 'all', 'only'].indexOf(state.frames);
  return view + +(view === 2 && isFlat) + (profile.joins && state.join ? profile.views : 0);
}

/** @param {Profile} profile @param {number} variant @param {boolean} inline @returns {Paths} */
function makePaths({nodes, shapes, frames}, variant, inline) {
  const depth = new Int32Array(nodes.parent.length);
  for (let node = 1; node < depth.length; node++) {
    depth[node] = depth[nodes.parent[node]] + +(inline || !frames.inlined[nodes.frame[node]]);
  }
  const pathOfNode = new Int32Array(depth.length).fill(-1);
  /** @type {number[]} */
  const leaves = [];
  const ofShape = shapes.nodes[variant].map((node) => {
    if (pathOfNode[node] < 0) pathOfNode[node] = leaves.push(node) - 1;
    return pathOfNode[node];
  });
  const starts = new Int32Array(leaves.length + 1);
  leaves.forEach((node, path) => starts[path + 1] = starts[path] + depth[node]);
  const all = new Int32Array(starts[leaves.length]);
  leaves.forEach((leaf, path) => {
    for (let node = leaf, at = starts[path + 1]; node; node = nodes.parent[node]) {
      if (inline || !frames.inlined[nodes.frame[node]]) all[--at] = nodes.frame[node];
    }
  });
  return {starts, frames: all, ofShape};
}

/**
 * A wait that crosses the selection counts for the part inside.
 * @param {Profile} profile
 * @param {State} state
 * @param {Track[]} tracks
 */
function weighShapes(profile, state, tracks) {
  const {span} = profile.shapes;
  const costs = emptyCosts(span.length);
  const [from, to] = state.time.length ? state.time : [-Infinity, Infinity];
  const onlyWaits = state.event === 'wait';
  for (const {lane, time, weight, count, shape, hasTimes} of tracks) {
    if (state.time.length && !hasTimes) continue;
    const {isBefore} = profile.recordings[profile.lanes[lane].recording];
    const weights = isBefore ? costs.before : costs.weight;
    for (let row = 0; row < time.length; row++) {
      const kind = span[shape[row]];
      const start = time[row];
      const isExact = !profile.step || (count[row] === 1 && weight[row] > profile.step);
      const end = kind > Span.sampled && isExact ? start + weight[row] : start;
      if (start >= to || (end > start ? end <= from : start < from) || (onlyWaits && kind && !isWait(kind))) continue;
      weights[shape[row]] += end > start ? Math.min(end, to) - Math.max(start, from) : weight[row];
      if (!isBefore) costs.count[shape[row]] += count[row];
    }
  }
  return costs;
}

/** @param {Float64Array} array */
const sumOf = (array) => array.reduce((sum, each) => sum + each, 0);

/** @param {Paths} paths @param {Costs} byShape @param {boolean} normalize @returns {Weighed} */
function weighPaths(paths, byShape, normalize) {
  const costs = emptyCosts(paths.starts.length - 1);
  const scale = normalize ? sumOf(byShape.before) / sumOf(byShape.weight) || 1 : 1;
  paths.ofShape.forEach((path, shape) => {
    costs.weight[path] += byShape.weight[shape] && byShape.weight[shape] * scale;
    costs.count[path] += byShape.count[shape];
    costs.before[path] += byShape.before[shape];
  });
  const active = Int32Array.from(costs.count.keys()).filter((path) => costs.count[path] || costs.before[path]);
  const all = {weight: sumOf(costs.weight), count: sumOf(costs.count), before: sumOf(costs.before)};
  return {...costs, paths, active, all};
}

/**
 * Text matches as it is, whatever its case; /text/ is a regular expression.
 * @param {Func[]} functions
 * @param {string} search
 */
function findMatches(functions, search) {
  if (!search) return null;
  /** @type {(name: string) => boolean} */
  let test = (name) => name.toLowerCase().includes(search.toLowerCase());
  try {
    const pattern = /^\/.+\/$/.test(search) ? new RegExp(search.slice(1, -1)) : null;
    test = pattern ? (name) => pattern.test(name) : test;
  } catch {
    // One that is malformed is taken as text.
  }
  return Uint8Array.from(functions, ({name}) => +test(name));
}

/** @param {Profile} profile @param {View['go']} go @returns {(state: State) => View} */
export function viewMaker(profile, go) {
  const shapeCosts = remembered(), matches = remembered();
  const [stacks, flat] = [0, 1].map(() => ({paths: remembered(), weighed: remembered()}));
  return (state) => {
    const names = profile.series.map(({name}) => name);
    const series = names.indexOf(state.event === 'wait' && names.includes('wall') ? 'wall' : state.event);
    const labels = [...new URLSearchParams(state.labels)];
    const fits = profile.recordings.map((each) => labels.every(([key, value]) => each.labels?.[key] === value));
    const hasLabels = (/** @type {number} */ lane) => fits[profile.lanes[lane].recording];
    const threads = new Set(state.threads);
    const costs = shapeCosts([state.event, state.labels, `${state.threads}`, `${state.time}`], () => weighShapes(profile, state,
      profile.tracks.filter((track) => track.series === series && hasLabels(track.lane) && (!threads.size || threads.has(track.lane)))));
    /** @param {typeof stacks} memory @param {number} variant @returns {Weighed} */
    const weigh = (memory, variant) => {
      const paths = memory.paths([variant, state.inline], () => makePaths(profile, variant, state.inline));
      return memory.weighed([paths, costs, state.normalize], () => weighPaths(paths, costs, state.normalize));
    };
    const [variant, flatVariant] = [false, true].map((isFlat) => variantOf(profile, state, isFlat));
    return {
      profile, state, series, hasLabels, go,
      unit: profile.series[series]?.unit ?? '',
      stacks: weigh(stacks, variant),
      flat: weigh(flatVariant === variant ? stacks : flat, flatVariant),
      matches: matches([state.search], () => findMatches(profile.functions, state.search)),
    };
  };
}
