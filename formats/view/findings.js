// The diagnosis, as trace-diagnose worked it out for the whole recording.
import {element, remark} from './dom.js';

/**
 * Rounded down, so that only all is 100%.
 * @param {number} part
 * @param {number} whole
 */
const roughShare = (part, whole) => `${whole ? Math.floor(1000 * part / whole) / 10 : 0}%`;

/** @param {View} view */
export function diagnosisSummary({profile, series}) {
  const diagnosis = profile.series[series]?.diagnosis;
  if (!diagnosis) return [];
  return /** @type {const} */ ([[diagnosis.attributed, 'named'], [diagnosis.whole_stacks, 'whole stacks']]).map(([part, word]) => (
    element('span', {class: part < 0.95 * diagnosis.samples ? 'poor' : 'good'}, element('b', {}, roughShare(part, diagnosis.samples)), ` ${word}`)));
}

/** @param {string} text @param {boolean} isCommand */
function copyable(text, isCommand) {
  const content = element(isCommand ? 'code' : 'p', {}, text);
  const button = element('button', {click: () => {
    getSelection()?.selectAllChildren(content);
    navigator.clipboard?.writeText(text).then(() => button.textContent = 'Copied', () => button.textContent = 'Press Ctrl-C');
  }}, 'Copy');
  return element('div', {class: 'copyable'}, content, button);
}

/** @param {Finding} finding @param {number} all */
function findingCard({title, reason, samples, evidence, remedy, command, shortcut}, all) {
  const advice = remedy.slice(shortcut ? remedy.indexOf(shortcut) + shortcut.length : 0, command ? -command.length : undefined).trim();
  return element('article', {class: 'finding'},
    element('h3', {}, samples > 0 && element('span', {class: 'share'}, roughShare(Math.min(samples, all), all)), title, element('small', {}, reason)),
    evidence && element('p', {class: 'faint'}, evidence),
    shortcut && element('p', {}, remedy.slice(0, remedy.indexOf(shortcut))), shortcut && copyable(shortcut, true),
    command ? element('p', {}, advice) : advice && copyable(advice, false), command && copyable(command, true));
}

/**
 * Why a function has no name or no lines, and what to do.
 * @param {View} view
 * @param {Func} func
 */
export function explanationOf({profile, series}, func) {
  if (func.kind === 'unknown' && !func.reason) return [remark('These samples have no frame that this view shows: no Python function, or no address at all.')];
  const diagnosis = profile.series[series].diagnosis;
  const reasons = func.name === '[no stack]' ? ['stop-not-sampled', 'stop-not-seen', 'run-not-sampled', 'switches-lost'] : [func.reason];
  const alike = diagnosis?.findings.filter(({reason}) => reasons.includes(reason)) ?? [];
  // All the generated code of one runtime is one finding.
  const own = alike.filter(({module}) => module === func.module || !func.reason || /^\/tmp\/perf-/.test(func.module));
  const [title, remedy] = profile.reasons[func.reason] ?? [];
  if (diagnosis && own.length) return own.slice(0, func.reason ? 1 : undefined).map((finding) => findingCard(finding, diagnosis.samples));
  return title ? [findingCard({title, remedy, reason: func.reason, samples: 0, evidence: '', module: null, matters: true}, 0)] : [];
}

/** @param {View} view */
export function findingList({profile, series}) {
  const diagnosis = profile.series[series].diagnosis;
  if (!diagnosis) return remark('This page has too many events to diagnose them all. trace-diagnose --event does one.');
  const [major, minor] = [true, false].map((matters) => (
    diagnosis.findings.filter((finding) => finding.matters === matters).map((finding) => findingCard(finding, diagnosis.samples))));
  return element('div', {id: 'findings'},
    remark(major.length ? 'This is of the whole recording, whatever is selected.' : 'Nothing that matters is missing from this profile.'),
    ...major, minor.length > 0 && element('details', {}, element('summary', {}, `Lesser findings (${minor.length})`), ...minor));
}
