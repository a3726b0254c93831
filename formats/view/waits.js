// Single waits: the list of the longest, and one with its stack and its waker.
import {isWait, Span} from './data.js';
import {element, remark, rove, swatch} from './dom.js';
import {counted, formatTime} from './figures.js';
import {laneName} from './lanes.js';
import {variantOf} from './selection.js';

const WAITS_LISTED = 200;

/** @param {Profile} profile @param {number} lane @param {number} time @returns {Wait | undefined} */
export function findWait(profile, lane, time) {
  const listed = profile.waits.find((wait) => wait.lane === lane && wait.time === time);
  for (const track of listed ? [] : profile.tracks.filter((each) => each.lane === lane)) {
    const row = track.time.findIndex((each, index) => each === time && isWait(profile.shapes.span[track.shape[index]]));
    if (row >= 0) return {lane, time, length: track.weight[row], shape: track.shape[row]};
  }
  return listed;
}

/**
 * Leaf first, and without the kernel's part, which is much the same for every wait.
 * @param {View} view
 * @param {number} shape
 */
function framesOfPlace({profile, state}, shape) {
  const frames = [];
  for (let node = profile.shapes.nodes[variantOf(profile, state, false)][shape]; node; node = profile.nodes.parent[node]) {
    if (state.inline || !profile.frames.inlined[profile.nodes.frame[node]]) frames.push(profile.nodes.frame[node]);
  }
  const kinds = frames.map((frame) => profile.functions[profile.frames.func[frame]].kind);
  const first = kinds.findIndex((kind) => kind !== 'kernel' && kind !== 'waiting');
  return frames.slice(first < 0 ? +isWait(profile.shapes.span[shape]) : first);
}

/**
 * @param {View} view
 * @param {import('./names.js').Names} names
 * @param {string} heading
 * @param {number} shape
 */
function stackList(view, names, heading, shape) {
  const {frames, functions, files} = view.profile;
  return element('div', {class: 'scrolls'}, element('h3', {}, heading), rove(element('table', {}, ...framesOfPlace(view, shape).map((frame) => {
    const func = frames.func[frame];
    return element('tr', {class: 'choice', title: functions[func].name, click: () => view.go({func: [func], wait: []})},
      element('td', {class: 'name'}, swatch(frames.inlined[frame] ? 'inlined' : functions[func].kind), names.fit(func, 48)),
      element('td', {class: 'faint'}, frames.line[frame] ? `${files[frames.file[frame]]?.path.split('/').pop()}:${frames.line[frame]}` : ''));
  })), 'tr'));
}

/** @param {Profile} profile @param {Wait} wait */
const stateOfWait = (profile, wait) => profile.shapes.span[wait.shape] === Span.blocked ? 'blocked' : 'preempted';

/** @param {Profile} profile @param {Wait} wait */
function whyNoWaker(profile, wait) {
  if (wait.wokenAfter !== undefined) return `An interrupt, such as a timer's or a disk's, ended it after ${formatTime(wait.wokenAfter)}.`;
  if (stateOfWait(profile, wait) === 'preempted') return 'It could have run, but no CPU was free.';
  if (!profile.hasWakers) return 'Wakers were not recorded. trace-record --wall records them for root.';
  return profile.waits.includes(wait) ? 'No recorded thread woke it: a timer, a device or another program did.'
    : `Only the ${counted(profile.waits.length, 'longest wait')} have their wakers in this page.`;
}

/** @param {View} view @param {import('./names.js').Names} names @param {Wait} wait */
export function waitDetails(view, names, wait) {
  const {profile} = view;
  return {
    title: `${laneName(profile, wait.lane)} was ${stateOfWait(profile, wait)} for ${formatTime(wait.length)}`,
    summary: `from ${(wait.time / 1e9).toFixed(6)} s`,
    parts: [stackList(view, names, 'Where it waited', wait.shape), wait.waker
      ? stackList(view, names, `Woken after ${formatTime(wait.wokenAfter ?? 0)} by ${laneName(profile, wait.waker.lane)}`, wait.waker.shape)
      : element('div', {}, element('h3', {}, 'What ended it'), remark(whyNoWaker(profile, wait)))],
  };
}

/** @param {View} view @param {import('./names.js').Names} names */
export function waitList(view, names) {
  const {profile, state} = view;
  const [from, to] = state.time.length ? state.time : [0, Infinity];
  const waits = profile.waits.filter(({lane, time, length}) => time < to && time + length > from && view.hasLabels(lane) &&
    (!state.threads.length || state.threads.includes(lane))).slice(0, WAITS_LISTED);
  if (!waits.length) return remark('None of the longest waits is in the selection.');
  /** @param {Place} place */
  const where = ({shape}) => {
    const functions = framesOfPlace(view, shape).map((frame) => profile.frames.func[frame]);
    const own = functions.findIndex((func) => !/\/lib(c|pthread)[.-][^/]*$/.test(profile.functions[func].module));
    return functions.slice(Math.max(0, own - 1)).slice(0, 4).map((func) => names.fit(func, 28)).join(' ← ');
  };
  return element('table', {id: 'waits'},
    element('thead', {}, element('tr', {}, ...['Length', 'At'].map((name) => element('th', {class: 'number'}, name)),
      ...['State', 'Thread', 'Where', 'Woken by'].map((name) => element('th', {}, name)))),
    rove(element('tbody', {}, ...waits.map((wait) => element('tr', {
      'class': 'choice', 'data-key': `wait ${wait.lane} ${wait.time}`, 'aria-selected': `${`${state.wait}` === `${wait.lane},${wait.time}`}`,
      'click': () => view.go({wait: [wait.lane, wait.time], func: []}),
    }, element('td', {class: 'number'}, formatTime(wait.length)), element('td', {class: 'number faint'}, `${(wait.time / 1e9).toFixed(3)} s`),
    element('td', {}, stateOfWait(profile, wait)), element('td', {}, laneName(profile, wait.lane)), element('td', {class: 'name'}, where(wait)),
    element('td', {class: 'faint'}, wait.waker ? laneName(profile, wait.waker.lane) : wait.wokenAfter === undefined ? '' : 'an interrupt')))), 'tr'));
}
