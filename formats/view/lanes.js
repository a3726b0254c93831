// The timeline: a lane for each thread, in which to pick threads, a span of time, or a wait.
import {isWait, Span} from './data.js';
import {element, fill, prepareCanvas, remark, rove, showTooltip, theme} from './dom.js';
import {formatTime} from './figures.js';
import {columnsOf, LANE_HEIGHT, paintLane, paintLongWaits, paintRuler, paintSelection} from './lane-paint.js';
import {remembered} from './selection.js';
import {findWait} from './waits.js';

const LANES_AT_ONCE = 200;
const SHORTEST_DRAG = 4;

/** @param {Profile} profile @param {number} lane */
export function laneName(profile, lane) {
  const {name, host, recording} = profile.lanes[lane];
  const side = profile.isDiff ? (profile.recordings[recording].isBefore ? 'before: ' : 'after: ') : '';
  return `${side}${name}${host && !side ? ` on ${host}` : ''}`;
}

/**
 * The lanes that have times, busiest first. Under a clock they show waits too.
 * @param {View} view
 */
function lanesOf({profile, series, unit, hasLabels}) {
  const spans = unit === 'ns' ? profile.series.findIndex(({name}) => name === 'wall') : -1;
  /** @type {Map<number, {lane: number, tracks: Track[], busy: number}>} */
  const lanes = new Map();
  for (const wanted of [spans, series]) {
    for (const track of profile.tracks) {
      if (track.series !== wanted || !track.hasTimes || !hasLabels(track.lane) || lanes.has(track.lane)) continue;
      const busy = track.weight.reduce((sum, weight, row) => sum + (profile.shapes.span[track.shape[row]] > Span.unsampled ? 0 : weight), 0);
      lanes.set(track.lane, {lane: track.lane, tracks: [track], busy});
    }
  }
  return [...lanes.values()].sort((a, b) => b.busy - a.busy || a.lane - b.lane);
}

export class Timeline {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.lists = remembered();
    this.columns = remembered();
    /** @type {ReturnType<typeof lanesOf>} */
    this.lanes = [];
    /** @type {{x: number, span: number[]} | null} */
    this.drag = null;
    const pointer = {
      pointerdown: (/** @type {PointerEvent} */ event) => this.startDrag(event),
      pointermove: (/** @type {PointerEvent} */ event) => this.move(event),
      pointerup: (/** @type {PointerEvent} */ event) => this.endDrag(event),
      pointerleave: (/** @type {PointerEvent} */ event) => showTooltip(event),
    };
    this.overview = element('canvas', {id: 'overview', ...pointer});
    this.canvas = element('canvas', {id: 'lanes', ...pointer});
    this.labels = element('div', {'class': 'lane-labels', 'role': 'group', 'aria-label': 'Threads'});
    this.heading = element('div', {class: 'lane-labels'});
    this.port = element('div', {class: 'lanes scrolls', tabindex: -1, scroll: () => this.paint()}, this.labels, element('div', {}, this.canvas));
    this.element = element('section', {'id': 'timeline', 'aria-label': 'Timeline'});
    new ResizeObserver(() => this.paint()).observe(this.port);
  }

  /** @returns {import('./lane-paint.js').Axis} */
  axis() {
    const {profile, state} = this.view;
    const [from, to] = state.range.length ? state.range : [0, profile.length + 1];
    return {from, to, width: Math.max(1, this.port.clientWidth - this.labels.offsetWidth)};
  }

  /** @param {View} view */
  update(view) {
    this.view = view;
    const lanes = this.lists([view.series, view.state.labels], () => lanesOf(view));
    if (lanes !== this.lanes) {
      this.lanes = lanes;
      fill(this.labels);
      fill(this.element, ...lanes.length ? [element('div', {class: 'lanes'}, this.heading, this.overview), this.port]
        : [view.profile.series.length > 0 && remark('These samples have no times, so there is no timeline. Folded stacks have none; trace-record keeps them.')]);
    }
    const hasWaits = lanes.some((/** @type {{tracks: Track[]}} */ {tracks}) => view.profile.series[tracks[0].series].isOfSpans);
    fill(this.heading, element('div', {class: 'legend'}, ...(hasWaits ? ['running', 'blocked', 'preempted'] : []).map((state) => (
      element('span', {}, element('i', {class: `swatch ${state}`}), state))), !hasWaits && 'Drag to select a time'),
    element('div', {}, lanes.length === 1 ? 'All' : `All ${lanes.length} threads`));
    this.paint();
  }

  // There may be far more threads than a page can hold, so labels are made as they are scrolled to.
  updateLabels() {
    const {profile, state} = this.view;
    const wanted = Math.min(this.lanes.length, Math.ceil(this.port.scrollTop / LANE_HEIGHT / LANES_AT_ONCE + 0.5) * LANES_AT_ONCE);
    const added = this.lanes.slice(this.labels.childElementCount, wanted).map(({lane}) => element('label', {title: laneName(profile, lane)},
      element('input', {type: 'checkbox', value: lane, change: () => this.toggle(lane)}), element('span', {}, laneName(profile, lane))));
    this.labels.append(...added);
    if (added.length) rove(this.labels, 'input');
    for (const box of this.labels.querySelectorAll('input')) box.checked = state.threads.includes(+box.value);
  }

  /** @param {number} lane */
  toggle(lane) {
    const {threads} = this.view.state;
    this.view.go({threads: threads.includes(lane) ? threads.filter((each) => each !== lane) : [...threads, lane]});
  }

  paint() {
    if (!this.lanes.length || !this.port.clientWidth) return;
    this.updateLabels();
    const {profile, state, unit} = this.view;
    const axis = this.axis(), colours = theme(), span = this.drag?.span.length ? this.drag.span : state.time;
    /** @type {{all: Float64Array[], byLane: Map<number, Float64Array[]>}} */
    const {all, byLane} = this.columns([this.lanes, axis.from, axis.to, axis.width], () => (
      {all: columnsOf(profile, this.lanes.flatMap(({tracks}) => tracks), axis).slice(0, 1), byLane: new Map()}));
    const highest = all[0].reduce((most, weight) => Math.max(most, weight), 0), column = (axis.to - axis.from) / axis.width;
    const overview = prepareCanvas(this.overview, axis.width, 2 * LANE_HEIGHT);
    paintRuler(overview, colours, axis);
    paintLane(overview, colours, all, unit === 'ns' ? Math.max(highest, column) : highest, LANE_HEIGHT);
    paintSelection(overview, colours, axis, span, 2 * LANE_HEIGHT);

    const {scrollTop, clientHeight} = this.port;
    const context = prepareCanvas(this.canvas, axis.width, Math.min(clientHeight, this.lanes.length * LANE_HEIGHT));
    for (let i = Math.floor(scrollTop / LANE_HEIGHT); i < this.lanes.length && i * LANE_HEIGHT < scrollTop + clientHeight; i++) {
      const {lane, tracks} = this.lanes[i], top = i * LANE_HEIGHT - scrollTop;
      byLane.set(lane, byLane.get(lane) ?? columnsOf(profile, tracks, axis));
      context.globalAlpha = state.threads.length && !state.threads.includes(lane) ? 0.3 : 1;
      paintLane(context, colours, byLane.get(lane) ?? [], unit === 'ns' ? column : highest, top);
      paintLongWaits(context, colours, profile, tracks[0], axis, top);
      const wait = state.wait[0] === lane && findWait(profile, lane, state.wait[1]);
      context.globalAlpha = 1;
      context.strokeStyle = colours('text');
      if (wait) context.strokeRect((wait.time - axis.from) / column + 0.5, top + 1.5, Math.max(1, wait.length / column - 1), LANE_HEIGHT - 3);
    }
    paintSelection(context, colours, axis, span, clientHeight);
  }

  /**
   * A round number, and one at which coarsened samples are divided exactly.
   * @param {number} x
   */
  timeAt(x) {
    const {from, to, width} = this.axis();
    const step = this.view.profile.step || 10 ** Math.max(0, Math.floor(Math.log10((to - from) / width)));
    const steps = (from + (to - from) * Math.max(0, Math.min(1, x / width))) / step;
    return (x >= width ? Math.ceil(steps) : Math.round(steps)) * step;
  }

  /**
   * The longest wait under the pointer.
   * @param {PointerEvent} event
   */
  waitAt({target, offsetX, offsetY}) {
    const lane = target === this.canvas ? this.lanes[Math.floor((offsetY + this.port.scrollTop) / LANE_HEIGHT)] : undefined;
    const {from, to, width} = this.axis(), {profile} = this.view;
    const [start, end] = [offsetX, offsetX + 1].map((x) => from + (to - from) * x / width);
    let found = null;
    for (const {time, weight, count, shape} of lane?.tracks ?? []) {
      for (let row = 0; row < time.length; row++) {
        const span = profile.shapes.span[shape[row]];
        if (time[row] > end || time[row] + weight[row] < start || !isWait(span) || count[row] > 1 || weight[row] <= profile.step) continue;
        if (!found || weight[row] > found.length) found = {lane: lane?.lane ?? 0, time: time[row], length: weight[row], span};
      }
    }
    return found;
  }

  /** @param {PointerEvent} event */
  startDrag(event) {
    if (event.button) return;
    this.drag = {x: event.offsetX, span: []};
    /** @type {Element} */ (event.target).setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const {drag} = this;
    if (drag && (drag.span.length || Math.abs(event.offsetX - drag.x) >= SHORTEST_DRAG)) {
      drag.span = [this.timeAt(drag.x), this.timeAt(event.offsetX)].sort((a, b) => a - b);
      showTooltip(event, formatTime(drag.span[1] - drag.span[0]));
      this.paint();
      return;
    }
    const wait = this.waitAt(event);
    showTooltip(event, ...wait ? [element('b', {}, `${wait.span === Span.blocked ? 'Blocked' : 'Preempted'} for ${formatTime(wait.length)}`), 'Click for its stack'] : []);
  }

  /** @param {PointerEvent} event */
  endDrag(event) {
    const span = this.drag?.span, wait = this.waitAt(event);
    this.drag = null;
    if (!span) return;
    showTooltip(event);
    if (span[0] < span[1]) this.view.go({time: span});
    else this.view.go(wait ? {wait: [wait.lane, wait.time], func: []} : {time: []});
  }
}
