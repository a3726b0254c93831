// The view's state, in the URL's fragment. Only what differs from the page's defaults is there.

/** @param {Profile} profile @returns {State} */
export function defaultState(profile) {
  return {
    ...profile.defaults,
    inverted: false, normalize: false, oldWidths: false, assembly: false,
    tab: 'flame', theme: '', search: '', sort: '', labels: '',
    threads: [], time: [], range: [], zoom: [], func: [], wait: [],
  };
}

/**
 * The names of the events: wall has the waits too.
 * @param {Profile} profile
 */
export function eventNames(profile) {
  const names = profile.series.map((series) => series.name);
  return [...new Set(names.includes('wall') ? ['wall', 'wait', ...names] : names)];
}

/**
 * A fragment can be typed, or come from another page.
 * @param {Profile} profile
 * @returns {State}
 */
export function readState(profile) {
  const defaults = defaultState(profile);
  const state = {...defaults};
  for (const [key, text] of new URLSearchParams(location.hash.slice(1))) {
    if (!Object.keys(defaults).includes(key)) continue;
    const usual = defaults[/** @type {keyof State} */ (key)];
    const numbers = /^\d+(\.\d+)*$/.test(text) ? text.split('.').map(Number) : [];
    Object.assign(state, {[key]: Array.isArray(usual) ? numbers : typeof usual === 'boolean' ? text === '1' : text});
  }
  if (!eventNames(profile).includes(state.event)) state.event = defaults.event;
  if (!['mixed', 'all', 'only'].includes(state.frames)) state.frames = defaults.frames;
  state.threads = state.threads.filter((lane) => lane < profile.lanes.length);
  state.func = state.func.filter((func) => func < profile.functions.length);
  for (const span of [state.time, state.range]) {
    if (span.length !== 2 || span[0] >= span[1]) span.length = 0;
  }
  return state;
}

/** @param {Profile} profile @param {State} state @param {boolean} replace whether Back is to skip it */
export function writeState(profile, state, replace) {
  /** @param {string | boolean | number[]} value */
  const textOf = (value) => Array.isArray(value) ? value.join('.') : typeof value === 'boolean' ? String(+value) : value;
  const query = new URLSearchParams();
  for (const [key, usual] of Object.entries(defaultState(profile))) {
    const text = textOf(state[/** @type {keyof State} */ (key)]);
    if (text !== textOf(usual)) query.set(key, text);
  }
  if (`${query}` !== location.hash.slice(1)) history[replace ? 'replaceState' : 'pushState'](null, '', `#${query}`);
}

/** @param {State} state */
export const isDark = (state) => state.theme ? state.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
