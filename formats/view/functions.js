// The table of functions.
import {element, remark, rove, swatch} from './dom.js';
import {counted, formatChange, formatCount, formatShare, formatWeight} from './figures.js';
import {tallyFrames} from './tallies.js';

const ROWS_AT_ONCE = 150;

/** @typedef {{key: string, title: string, value: (tally: Tally) => number, cell: (tally: Tally) => HTMLElement}} Column */

/**
 * A share over a bar of its size, or with two sides a change in its colour.
 * @param {View} view
 * @param {Cost} cost
 */
export function shareCell({profile, stacks: {all}}, cost) {
  const change = (cost.weight - cost.before) / all.before;
  const share = profile.isDiff ? Math.abs(change) : cost.weight / all.weight;
  const cell = element('td', {
    'class': `number bar ${profile.isDiff ? (change > 0 ? 'grew' : 'shrank') : ''}`,
    'data-weight': cost.weight, 'data-count': cost.count,
  }, profile.isDiff ? formatChange(cost, all) : formatShare(cost.weight, all.weight));
  cell.style.setProperty('--share', `${Math.min(100, 100 * share || 0)}%`);
  return cell;
}

/** @param {View} view @returns {Column[]} */
function columnsFor(view) {
  /** @type {(key: string, title: string, value: Column['value'], unit?: string) => Column} */
  const amount = (key, title, value, unit = view.unit) => (
    {key, title, value, cell: (tally) => element('td', {class: 'number faint'}, formatWeight(value(tally), unit))});
  const noun = view.unit === 'ns' ? 'time' : view.unit || 'events';
  return /** @type {const} */ (['self', 'total']).flatMap((part) => {
    const title = part === 'self' ? 'Self' : 'Total';
    const share = {key: part, title, value: (/** @type {Tally} */ tally) => Math.abs(tally[part].weight - tally[part].before),
      cell: (/** @type {Tally} */ tally) => shareCell(view, tally[part])};
    return view.profile.isDiff
      ? [{...share, title: `${title} change`}, amount(`${part}-before`, 'before', (tally) => tally[part].before), amount(`${part}-after`, 'after', (tally) => tally[part].weight)]
      : [share, amount(`${part}-weight`, noun, (tally) => tally[part].weight), amount(`${part}-count`, 'samples', (tally) => tally[part].count, '')];
  });
}

/** @param {View} view */
export const tallyFunctions = ({profile, flat}) => tallyFrames(flat, profile.frames.func, profile.functions.length);

/**
 * @param {View} view
 * @param {import('./names.js').Names} names
 * @param {Map<number, Tally>} tallies
 * @param {number} room for a name
 */
export function functionTable(view, names, tallies, room) {
  const {profile: {functions, series}, state, matches} = view;
  const columns = columnsFor(view);
  // With waits, nearly all of the self time is in the frames that mark them.
  const sort = state.sort || (series[view.series].isOfSpans && state.frames !== 'only' ? 'total' : 'self');
  const key = sort.replace(/^-/, ''), sign = key === sort ? 1 : -1;
  const column = columns.find((each) => each.key === key), text = key === 'module' ? 'module' : 'name';
  const rows = [...tallies].filter(([func]) => !matches || matches[func]).sort(([a, ofA], [b, ofB]) => sign * (column
    ? column.value(ofB) - column.value(ofA) || ofB.total.weight - ofA.total.weight
    : +(functions[a][text] > functions[b][text]) - +(functions[a][text] < functions[b][text])));
  if (!rows.length) return remark('No function in the selection matches the search.');

  /** @param {string} name @param {string} title @param {boolean} isNumber */
  const heading = (name, title, isNumber) => element('th', {
    'class': isNumber && 'number', 'aria-sort': name === key && (isNumber === sign > 0 ? 'descending' : 'ascending'),
  }, element('button', {'data-key': `sort ${name}`, 'click': () => view.go({sort: name === sort ? `-${name}` : name})}, title));
  /** @param {[number, Tally]} entry */
  const row = ([func, tally]) => element('tr', {
    'class': 'choice', 'data-key': `function ${func}`, 'aria-selected': `${func === state.func[0]}`, 'click': () => view.go({func: [func], wait: []}),
  }, ...columns.map(({cell}) => cell(tally)),
  element('td', {class: 'name', title: functions[func].name}, swatch(functions[func].kind), names.fit(func, room)),
  element('td', {class: 'faint module', title: functions[func].module}, functions[func].module.split('/').pop()));
  const body = element('tbody');
  const more = element('button', {class: 'more', click: () => showMore()});
  const showMore = () => {
    body.append(...rows.slice(body.childElementCount, body.childElementCount + Math.min(body.childElementCount * 3, 20000) + ROWS_AT_ONCE).map(row));
    rove(body, 'tr');
    more.hidden = body.childElementCount === rows.length;
    more.textContent = `Showing ${formatCount(body.childElementCount)} of ${counted(rows.length, 'function')}. Show more`;
  };
  showMore();
  return element('div', {}, element('table', {id: 'functions'}, element('thead', {}, element('tr', {},
    ...columns.map((each) => heading(each.key, each.title, true)), heading('name', 'Function', false), heading('module', 'Module', false))), body), more);
}
