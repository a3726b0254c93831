// Turns tracks into columns of pixels, and paints them.
import {isWait, Span} from './data.js';
import {formatTime} from './figures.js';

export const LANE_HEIGHT = 20;

// From the bottom of a lane up.
const LAYERS = ['running', 'preempted', 'lost', 'blocked'];
const LAYER_OF_SPAN = [0, 0, 0, 3, 1, 2];

/**
 * When a thread's spans begin and end. Nothing if they leave gaps, as after a filter.
 * @param {Profile} profile
 * @param {Pick<Track, 'time' | 'weight' | 'shape'>} track
 */
function wholeLife(profile, {time, weight, shape}) {
  let born = Infinity, ended = 0, lived = 0;
  for (let row = 0; row < time.length; row++) {
    const start = time[row] - (profile.shapes.span[shape[row]] > Span.sampled ? 0 : weight[row]);
    born = Math.min(born, start);
    ended = Math.max(ended, start + weight[row]);
    lived += weight[row];
  }
  return ended - born - lived < lived / 1000 ? [born, ended] : [];
}

/** @typedef {{from: number, to: number, width: number}} Axis */

/**
 * The weight in each column, for each layer.
 * @param {Profile} profile
 * @param {Track[]} tracks
 * @param {Axis} axis
 */
export function columnsOf(profile, tracks, {from, to, width}) {
  const layers = LAYERS.map(() => new Float64Array(width));
  const scale = width / (to - from);
  /** @type {(layer: Float64Array, start: number, length: number, weight: number) => void} */
  const spread = (layer, start, length, weight) => {
    const left = (start - from) * scale, right = left + Math.max(length * scale, 1e-6);
    for (let x = Math.max(0, Math.floor(left)); x < right && x < width; x++) {
      layer[x] += (Math.min(right, x + 1) - Math.max(left, x)) * weight / (right - left);
    }
  };
  for (const {series, time, weight, count, shape} of tracks) {
    const {unit, name} = profile.series[series];
    // One sample of the CPU may stand for many short runs. So a thread ran whenever it did not wait.
    const [born, ended] = name === 'wall' && !profile.step ? wholeLife(profile, {time, weight, shape}) : [];
    const runsBetween = ended > born;
    for (let row = 0; row < time.length; row++) {
      const span = profile.shapes.span[shape[row]];
      const isRounded = profile.step && !(span > Span.sampled && count[row] === 1 && weight[row] > profile.step);
      // A sample of the CPU stands for the time before it.
      const length = isRounded ? profile.step : unit === 'ns' ? weight[row] : 0;
      const start = time[row] - (isRounded || span > Span.sampled ? 0 : length), layer = LAYER_OF_SPAN[span];
      if (layer || !runsBetween) spread(layers[layer], start, length, weight[row]);
      if (layer && runsBetween) spread(layers[0], start, length, -weight[row]);
    }
    if (runsBetween) spread(layers[0], born, ended - born, ended - born);
  }
  return layers;
}

/**
 * @param {CanvasRenderingContext2D} context @param {(name: string) => string} colours
 * @param {Float64Array[]} layers @param {number} full the weight that fills a column @param {number} top
 */
export function paintLane(context, colours, layers, full, top) {
  const height = LANE_HEIGHT - 4;
  const filled = new Float64Array(layers[0].length);
  layers.forEach((layer, index) => {
    context.beginPath();
    layer.forEach((weight, x) => {
      const size = Math.min(height - filled[x], weight > full / 1e4 ? Math.max(weight / full * height, +!index) : 0);
      filled[x] += size;
      if (size > 0) context.rect(x, top + 2 + height - filled[x], 1, size);
    });
    context.fillStyle = colours(LAYERS[index]);
    context.fill();
  });
}

/** @param {CanvasRenderingContext2D} context @param {(name: string) => string} colours @param {Axis} axis */
export function paintRuler(context, colours, {from, to, width}) {
  const least = Math.max(1, (to - from) * 80 / width), power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
  context.font = `10px ${colours('sans')}`;
  context.fillStyle = colours('faint');
  for (let time = Math.ceil(from / step) * step; time < to; time += step) {
    const x = Math.round((time - from) / (to - from) * width);
    context.fillRect(x, 5, 1, LANE_HEIGHT - 7);
    context.fillText(from || step < to / 100 ? `${+(time / 1e9).toFixed(9)} s` : formatTime(time), x + 4, LANE_HEIGHT / 2);
  }
}

/**
 * Veils what lies outside a span of time.
 * @param {CanvasRenderingContext2D} context
 * @param {(name: string) => string} colours
 * @param {Axis} axis
 * @param {number[]} span
 * @param {number} height
 */
export function paintSelection(context, colours, {from, to, width}, span, height) {
  if (!span.length) return;
  const [left, right] = span.map((time) => Math.round((time - from) / (to - from) * width));
  context.fillStyle = colours('veil');
  context.fillRect(0, 0, Math.max(0, left), height);
  context.fillRect(right, 0, Math.max(0, width - right), height);
  context.fillStyle = colours('accent');
  context.fillRect(left, 0, 1, height);
  context.fillRect(right - 1, 0, 1, height);
}

/**
 * Marks each wait that is wide enough to click, so that a stall does not look like many short waits.
 * @param {CanvasRenderingContext2D} context
 * @param {(name: string) => string} colours
 * @param {Profile} profile
 * @param {Track} track
 * @param {Axis} axis
 * @param {number} top
 */
export function paintLongWaits(context, colours, profile, {time, weight, count, shape}, {from, to, width}, top) {
  const NARROWEST = 6, NARROWEST_LABELLED = 52, scale = width / (to - from);
  context.font = `10px ${colours('sans')}`;
  for (let row = 0; row < time.length; row++) {
    const span = profile.shapes.span[shape[row]];
    if (weight[row] * scale < NARROWEST || !isWait(span) || count[row] > 1 || weight[row] <= profile.step) continue;
    const left = Math.max(0, (time[row] - from) * scale), size = Math.min(width, (time[row] + weight[row] - from) * scale) - left;
    context.fillStyle = colours(span === Span.blocked ? 'stall' : 'preempted');
    if (size > 2) context.fillRect(left + 1, top + 2, size - 2, LANE_HEIGHT - 4);
    context.fillStyle = colours('text');
    if (size >= NARROWEST_LABELLED) context.fillText(formatTime(weight[row]), left + 5, top + LANE_HEIGHT / 2 + 0.5);
  }
}
