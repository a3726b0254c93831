// Numbers, as people read them.

const GROUPED = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});

/** @param {number} number */
export const formatCount = (number) => GROUPED.format(number);

/** @param {number} nanoseconds */
export function formatTime(nanoseconds) {
  const units = /** @type {const} */ ([[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']]);
  const [scale, unit] = units.find(([each]) => Math.abs(nanoseconds) >= each * 0.9995) ?? units[3];
  const value = nanoseconds / scale;
  return nanoseconds ? `${Math.abs(value) >= 999.5 ? formatCount(value) : value.toPrecision(3)} ${unit}` : '0';
}

/** @param {number} weight @param {string} unit */
export const formatWeight = (weight, unit) => unit === 'ns' ? formatTime(weight) : formatCount(weight);

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return percent && percent < 0.005 ? '<0.01%' : `${percent.toFixed(2)}%`;
}

/**
 * As in trace-diff, a change is a share of all before.
 * @param {Cost} cost
 * @param {Cost} all
 */
export function formatChange(cost, all) {
  const percent = all.before ? 100 * (cost.weight - cost.before) / all.before : 0;
  return `${percent < -0.005 ? '−' : '+'}${Math.abs(percent).toFixed(2)}%`;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/**
 * Such as "1.30 s · 650 samples".
 * @param {View} view
 * @param {Cost} cost
 */
export function describeCost({profile, unit, state}, cost) {
  /** @param {number} weight */
  const amount = (weight) => formatWeight(weight, unit) + (unit === 'ns' ? '' : ` ${unit || state.event}`);
  if (profile.isDiff) return `${formatWeight(cost.before, unit)} → ${amount(cost.weight)}`;
  const samples = counted(cost.count, state.event === 'wait' ? 'wait' : 'sample');
  return state.event === 'samples' && !unit && cost.weight === cost.count ? samples : `${amount(cost.weight)} · ${samples}`;
}

/**
 * Its share of the selection, or its change, and then the same.
 * @param {View} view
 * @param {Cost} cost
 */
export function describeShare(view, cost) {
  const {all} = view.stacks;
  return `${view.profile.isDiff ? formatChange(cost, all) : formatShare(cost.weight, all.weight)} · ${describeCost(view, cost)}`;
}
