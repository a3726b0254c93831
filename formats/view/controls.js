// The bars of switches above the timeline and above the main pane.
import {element, fill, rove} from './dom.js';
import {describeCost, describeShare} from './figures.js';
import {diagnosisSummary} from './findings.js';
import {remembered} from './selection.js';
import {eventNames, isDark} from './state.js';
import {tallyMatches} from './tallies.js';

/**
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function picker(label, choices, chosen, choose) {
  return element('label', {}, label, element('select', {'data-key': `pick ${label}`, 'change': (event) => choose(event.target.value)},
    ...choices.map(([value, text]) => Object.assign(element('option', {selected: value === chosen}, text), {value}))));
}

/**
 * @param {View} view
 * @param {'inline' | 'join' | 'normalize' | 'oldWidths'} key
 * @param {string} label
 * @param {string} title
 */
function toggle(view, key, label, title) {
  return element('label', {title}, element('input', {
    'type': 'checkbox', 'data-key': key, 'checked': view.state[key], 'change': (event) => view.go({[key]: event.target.checked})}), label);
}

/**
 * One for each label in which the recordings differ.
 * @param {View} view
 */
function labelPickers({profile, state, go}) {
  const keys = new Set(profile.recordings.flatMap(({labels}) => Object.keys(labels ?? {})));
  return [...keys].flatMap((key) => {
    const values = new Set(profile.recordings.map(({labels}) => labels?.[key]));
    const choices = [...values].flatMap((value) => value ?? []).sort((a, b) => a.localeCompare(b, 'en', {numeric: true}));
    const picked = new URLSearchParams(state.labels);
    return values.size < 2 ? [] : picker(key, [['', 'all'], ...choices.map((value) => /** @type {[string, string]} */ ([`=${value}`, value]))],
      picked.has(key) ? `=${picked.get(key)}` : '', (value) => {
        if (value) picked.set(key, value.slice(1));
        else picked.delete(key);
        go({labels: `${picked}`, threads: []});
      });
  });
}

// The way to select a time without a mouse. The fields are made once, so that typing is not disturbed.
class TimeFields {
  /** @param {View} view */
  constructor({profile, go}) {
    const step = profile.step || 1, end = Math.ceil((profile.length + 1) / step) * step;
    const change = () => {
      const [from, to] = this.fields.map(({value}, i) => value.trim() ? Math.round(+value * 1e9 / step) * step : i * end);
      go({time: from >= 0 && from < to && to < Infinity && (from || to !== end) ? [from, to] : []});
    };
    /** @type {HTMLInputElement[]} */
    this.fields = ['From', 'To'].map((label, index) => element('input', {
      'class': 'seconds', 'inputmode': 'decimal', 'aria-label': `${label}, in seconds`, 'data-key': label,
      'placeholder': index ? (end / 1e9).toFixed(3) : '0', change,
    }));
    this.magnify = element('button', {click: () => go({range: this.time})}, 'Magnify');
    this.clear = element('button', {click: () => go({time: [], range: [], threads: []})}, 'Clear');
    this.element = element('span', {class: 'time'}, this.fields[0], '–', this.fields[1], 's', this.magnify, this.clear);
    /** @type {number[]} */
    this.time = [];
  }

  /** @param {View} view */
  update({profile, state, series}) {
    this.time = state.time;
    this.fields.forEach((field, index) => field.value = state.time.length ? `${+(state.time[index] / 1e9).toFixed(9)}` : '');
    this.magnify.disabled = !state.time.length || `${state.time}` === `${state.range}`;
    this.clear.disabled = !(state.time.length + state.range.length + state.threads.length);
    this.element.hidden = this.clear.disabled && !profile.tracks.some((track) => track.hasTimes && track.series === series);
  }
}

/** @param {Profile} profile */
export function profileTitle({recordings, isDiff}) {
  const commands = new Set(recordings.map(({program}) => program));
  const title = commands.size === 1 && [...commands][0] || 'Profile';
  return `${title}${isDiff ? ', before and after' : recordings.length > 1 ? `, ${recordings.length} recordings` : ''}`;
}

/** @param {HTMLElement} bar @param {View} view */
export function showHeading(bar, view) {
  const {profile, state, go} = view;
  const summary = diagnosisSummary(view);
  fill(bar, element('h1', {title: profile.recordings[0]?.command}, profileTitle(profile)),
    summary.length > 0 && element('button', {'id': 'health', 'data-key': 'health', 'title': 'Show the diagnosis', 'click': () => go({tab: 'diagnosis'})}, ...summary),
    element('button', {'class': 'plain', 'data-key': 'theme', 'aria-label': 'Light or dark', 'title': 'Light or dark', 'click': () => go({theme: isDark(state) ? 'light' : 'dark'}, true)}, '◐'));
}

export class Switches {
  /** @param {View} view */
  constructor(view) {
    this.switches = element('div', {class: 'switches'});
    this.selected = element('b', {id: 'selected'});
    this.times = new TimeFields(view);
    this.element = element('div', {class: 'bar-of-switches'}, this.switches, element('div', {class: 'selection'}, this.selected, this.times.element));
  }

  /** @param {View} view */
  update(view) {
    const {profile, state, go, stacks: {all}} = view;
    fill(this.switches,
      picker('Event', eventNames(profile).map((name) => [name, name]), state.event, (event) => go({event})),
      profile.views > 1 && picker('Frames', [['only', 'Python only'], ['mixed', 'mixed'], ['all', 'all']], state.frames,
        (frames) => go({frames, zoom: [], join: state.join || frames === 'only'})),
      profile.frames.inlined.includes(1) && toggle(view, 'inline', 'Inlined calls', 'Show inlined calls as frames of their own'),
      profile.joins && toggle(view, 'join', 'Join workers', 'Put a thread pool\'s samples under the callers that gave it the work'),
      profile.isDiff && toggle(view, 'normalize', 'Normalize', 'Scale the second profile to the total of the first'),
      ...labelPickers(view));
    fill(this.selected, describeCost(view, all));
    Object.assign(this.selected.dataset, {weight: all.weight, count: all.count});
    this.times.update(view);
  }
}

// The search field is made once, so that typing in it is not disturbed.
export class TabBar {
  /** @param {View['go']} go */
  constructor(go) {
    this.tabs = element('div', {role: 'tablist'});
    this.options = element('div', {class: 'options'});
    this.matched = element('span', {'id': 'matched', 'aria-live': 'polite'});
    this.matchedCosts = remembered();
    this.search = element('input', {
      'id': 'search', 'type': 'search', 'placeholder': 'Search  /', 'aria-label': 'Search', 'title': 'Any part of a name, or /a regular expression/',
      'spellcheck': 'false', 'input': (event) => go({search: event.target.value}, true),
    });
    this.element = element('nav', {class: 'bar-of-switches'}, this.tabs, this.options, element('span', {class: 'spacer'}), this.matched, this.search);
  }

  /** @param {View} view @param {[key: string, title: string][]} tabs @param {string} current */
  update(view, tabs, current) {
    const {profile, state, matches, stacks, go} = view;
    fill(this.tabs, ...tabs.map(([tab, title]) => element('button',
      {'role': 'tab', 'data-key': `tab ${tab}`, 'aria-selected': `${tab === current}`, 'click': () => go({tab})}, title)));
    rove(this.tabs, 'button');
    fill(this.options, ...current !== 'flame' ? [] : [
      element('div', {class: 'segments'}, ...[false, true].map((inverted) => element('button', {
        'data-key': `inverted ${inverted}`, 'aria-pressed': `${inverted === state.inverted}`, 'click': () => go({inverted, zoom: []}),
      }, inverted ? 'Bottom-up' : 'Top-down'))),
      profile.isDiff && toggle(view, 'oldWidths', 'Old widths', 'Draw the first profile, which shows code that is gone'),
      state.zoom.length > 0 && element('button', {'data-key': 'unzoom', 'click': () => go({zoom: []})}, 'Zoom out')]);
    if (this.search.value !== state.search) this.search.value = state.search;
    const cost = matches && this.matchedCosts([stacks, matches], () => tallyMatches(profile, stacks, matches));
    fill(this.matched, cost && `Matched ${describeShare(view, cost)}`);
  }
}
