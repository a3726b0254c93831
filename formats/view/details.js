// The panel for what is selected: a function with its callers, callees and code, or a wait.
import {element, fill, rove, swatch} from './dom.js';
import {describeShare, formatWeight} from './figures.js';
import {explanationOf} from './findings.js';
import {shareCell} from './functions.js';
import {assemblyOf, sourceOf} from './source.js';
import {tallyFrames, tallyNeighbours} from './tallies.js';
import {findWait, waitDetails} from './waits.js';

const NEIGHBOURS_LISTED = 100;

/**
 * @param {View} view
 * @param {import('./names.js').Names} names
 * @param {number} func
 * @param {-1 | 1} direction
 * @param {number} room
 */
function neighbourList(view, names, func, direction, room) {
  const {functions} = view.profile;
  const rows = [...tallyNeighbours(view, func, direction)].sort(([, a], [, b]) => b.total.weight + b.total.before - a.total.weight - a.total.before);
  return element('div', {id: direction < 0 ? 'callers' : 'callees', class: 'scrolls'}, element('h3', {}, direction < 0 ? 'Callers' : 'Callees'),
    rove(element('table', {}, ...rows.slice(0, NEIGHBOURS_LISTED).map(([other, {total}]) => element('tr',
      functions[other] ? {class: 'choice', click: () => view.go({func: [other]})} : {},
      shareCell(view, total), element('td', {class: 'number faint'}, formatWeight(total.weight, view.unit)),
      functions[other] ? element('td', {class: 'name', title: functions[other].name}, swatch(functions[other].kind), names.fit(other, room))
        : element('td', {class: 'name faint'}, direction < 0 ? '[no caller]' : '[self]')))), '.choice'),
    rows.length > NEIGHBOURS_LISTED && element('p', {class: 'remark'}, `and ${rows.length - NEIGHBOURS_LISTED} more`));
}

/** @param {View} view @param {import('./names.js').Names} names @param {number} func */
function functionDetails(view, names, func) {
  const {profile, state} = view;
  const described = profile.functions[func];
  const tally = tallyFrames(view.flat, profile.frames.func.map((each) => each === func ? 0 : -1), 1).get(0);
  const isUnexplained = described.kind === 'unknown' || described.name === '[no stack]';
  const code = state.assembly && profile.assembly ? assemblyOf(view, func) : isUnexplained ? explanationOf(view, described) : sourceOf(view, func);
  const room = Math.floor((innerWidth * 0.36 - 170) / 7.3);
  return {
    title: names.fit(func, Math.floor(innerWidth / 20)),
    summary: tally ? `Total ${describeShare(view, tally.total)}     Self ${tally.self.count || tally.self.before ? describeShare(view, tally.self) : 'none'}` : 'It has no samples in the selection.',
    parts: [
      element('div', {class: 'neighbours'}, neighbourList(view, names, func, -1, room), neighbourList(view, names, func, 1, room)),
      element('div', {'id': 'code', 'class': 'scrolls', 'tabindex': 0, 'aria-label': 'Code'}, ...code),
    ],
  };
}

/** @param {HTMLElement} panel @param {View} view @param {import('./names.js').Names} names */
export function showDetails(panel, view, names) {
  const {profile, state} = view;
  const [func] = state.func;
  const wait = state.wait.length === 2 ? findWait(profile, state.wait[0], state.wait[1]) : undefined;
  const details = wait ? waitDetails(view, names, wait) : func === undefined ? null : functionDetails(view, names, func);
  panel.hidden = !details;
  panel.className = wait ? 'of-wait' : '';
  if (!details) return fill(panel);
  fill(panel, element('header', {},
    element('h2', {title: wait ? undefined : `${profile.functions[func].name}\n${profile.functions[func].module}`}, !wait && swatch(profile.functions[func].kind), details.title),
    element('span', {class: 'summary faint'}, details.summary),
    !wait && profile.assembly && element('div', {class: 'segments'}, ...[false, true].map((assembly) => element('button',
      {'data-key': `code ${assembly}`, 'aria-pressed': `${assembly === state.assembly}`, 'click': () => view.go({assembly})}, assembly ? 'Assembly' : 'Source'))),
    element('button', {'class': 'plain', 'aria-label': 'Close', 'title': 'Close (Esc)', 'click': () => view.go({func: [], wait: []})}, '✕')),
  element('div', {class: 'parts'}, ...details.parts));
  const code = panel.querySelector('#code'), hottest = panel.querySelector('.hottest');
  if (code && hottest instanceof HTMLElement) code.scrollTop = hottest.offsetTop - code.clientHeight / 2;
}
