// A function's lines and instructions, with their costs in the selection.
import {element, remark} from './dom.js';
import {formatWeight} from './figures.js';
import {explanationOf} from './findings.js';
import {shareCell} from './functions.js';
import {tallyFrames} from './tallies.js';

// As many as excerpts.c keeps.
const CONTEXT_LINES = 12;

/**
 * @param {View} view
 * @param {Tally | undefined} tally
 * @param {number} hottest
 * @param {string} label
 * @param {string} text
 * @param {string} kind
 */
function codeRow(view, tally, hottest, label, text, kind) {
  const [self, total] = [tally?.self, tally?.total].map((cost) => cost?.weight ? shareCell(view, cost) : element('td'));
  const row = element('tr', {class: kind}, self, total,
    element('td', {class: 'number faint'}, tally?.total.weight ? formatWeight(tally.total.weight, view.unit) : ''),
    element('td', {class: 'number faint label'}, label), element('td', {class: 'text'}, text));
  row.style.setProperty('--heat', `${tally?.total.weight ? 8 + 42 * tally.total.weight / hottest : 0}%`);
  if (tally?.total.weight === hottest) row.classList.add('hottest');
  return row;
}

/** @param {HTMLElement[]} rows @param {string} label */
const codeTable = (rows, label) => element('table', {class: 'code'}, element('thead', {}, element('tr', {},
  ...['Self', 'Total', '', label].map((title) => element('th', {class: 'number'}, title)), element('th'))), rows.reduce(
  (body, row) => body.appendChild(row) && body, element('tbody')));

/** @param {string} text @param {string} kind */
const wideRow = (text, kind) => element('tr', {class: kind}, element('td', {colspan: 5}, text));

/** @param {Iterable<Tally>} tallies */
const hottestOf = (tallies) => [...tallies].reduce((most, {total}) => Math.max(most, total.weight), 0);

/**
 * With two sides the code is the second's, so its costs are plain shares.
 * @param {View} view
 * @returns {View}
 */
const secondSide = (view) => ({...view, profile: {...view.profile, isDiff: false}});

/** @param {View} view @param {number} func @returns {Map<number, Map<number, Tally>>} by file and line */
function tallyLines({profile: {frames}, flat}, func) {
  /** @type {Map<string, number>} */
  const firstFrames = new Map();
  const keys = frames.func.map((each, frame) => {
    if (each !== func) return -1;
    const place = `${frames.file[frame]} ${frames.line[frame]}`;
    return firstFrames.get(place) ?? firstFrames.set(place, frame).get(place) ?? -1;
  });
  const files = new Map();
  for (const [frame, tally] of [...tallyFrames(flat, keys, keys.length)].sort(([, a], [, b]) => b.total.weight - a.total.weight)) {
    const file = frames.line[frame] ? frames.file[frame] : -1;
    if (tally.total.weight) files.set(file, (files.get(file) ?? new Map()).set(frames.line[frame], tally));
  }
  return files;
}

/** @param {View} view @param {SourceFile} file @param {Map<number, Tally>} lines @param {number} hottest */
function rowsOfFile(view, file, lines, hottest) {
  const rows = [wideRow(file.path, 'heading')];
  if (file.problem) rows.push(wideRow(`This file ${file.problem}.`, 'remark'));
  let last = 0;
  for (const sampled of [...lines.keys()].sort((a, b) => a - b)) {
    for (let line = Math.max(last + 1, sampled - CONTEXT_LINES); line <= sampled + CONTEXT_LINES; line++) {
      if (file.lines?.[line] === undefined && !lines.has(line)) continue;
      if (last && line > last + 1 && file.lines) rows.push(wideRow('⋯', 'gap'));
      rows.push(codeRow(view, lines.get(line), hottest, `${line}`, file.lines?.[line] ?? '', 'line'));
      last = line;
    }
  }
  return rows;
}

/** @param {View} view @param {number} func @returns {HTMLElement[]} */
export function sourceOf(view, func) {
  const files = tallyLines(view, func);
  const lacking = files.get(-1)?.get(0);
  const hottest = hottestOf([...files.values()].flatMap((lines) => [...lines.values()]));
  files.delete(-1);
  const rows = [...files].flatMap(([file, lines]) => rowsOfFile(secondSide(view), view.profile.files[file], lines, hottest));
  if (rows.length && lacking) rows.push(codeRow(secondSide(view), lacking, hottest, '', '(no line)', 'origin'));
  if (rows.length) return [codeTable(rows, 'Line')];
  const explanation = explanationOf(view, view.profile.functions[func]);
  return explanation.length ? explanation : [remark('It has no source lines in the selection.')];
}

/** @param {View} view @param {number} func @returns {HTMLElement[]} */
export function assemblyOf(view, func) {
  const {assembly, frames, functions} = view.profile;
  const rows = assembly?.[func];
  if (!rows) return [remark(functions[func].kind === 'python' ? 'A Python function has no instructions of its own.' : 'Only the hottest functions have their instructions in this page.')];
  const size = frames.instruction.reduce((most, each) => Math.max(most, each), 0) + 1;
  const tallies = tallyFrames(view.flat, frames.instruction.map((each) => each || -1), size);
  const hottest = hottestOf(rows.flatMap(([kind, , , instruction]) => kind === 'code' && tallies.get(instruction) || []));
  return [codeTable(rows.map(([kind, label, text, instruction]) => instruction ? codeRow(secondSide(view), tallies.get(instruction), hottest, label, text, kind)
    : wideRow(kind === 'gap' ? '⋯' : `${label}  ${text}`.trim(), kind)), 'Address')];
}
