/** Shows one function of trace-annotate's page at a time, and links its lines to instructions. */
/** @type {(selector: string, root?: ParentNode) => any[]} */
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
/** @type {(row: HTMLElement) => number} */
const heat = row => Number(row.dataset.total || 0);
/** @param {HTMLElement[]} rows */
function revealHottest(rows) {
  if (rows.length)
    rows.reduce((a, b) => heat(b) > heat(a) ? b : a).scrollIntoView({block: 'center'});
}
function showFunction() {
  const sections = all('section');
  const shown = sections.find(each => '#' + each.id === location.hash) || sections[0];
  if (!shown) return;
  for (const each of sections) each.hidden = each !== shown;
  for (const link of all('nav a'))
    link.ariaCurrent = link.hash === '#' + shown.id ? 'true' : null;
  for (const pane of all('.panes > div', shown)) revealHottest(all('[data-total]', pane));
}
/** @param {MouseEvent & {target: any}} event */
function pickLine(event) {
  const row = event.target.closest('[data-line]');
  if (!row) return;
  for (const each of all('.picked')) each.classList.remove('picked');
  const same = all(`[data-line='${row.dataset.line}']`, row.closest('section'));
  for (const each of same) each.classList.add('picked');
  revealHottest(same.filter(each => each.closest('div') !== row.closest('div')));
}
addEventListener('hashchange', showFunction);
addEventListener('click', pickLine);
showFunction();
