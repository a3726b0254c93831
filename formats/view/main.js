// Puts the page together, and draws it again when its state changes.
import {profileTitle, showHeading, Switches, TabBar} from './controls.js';
import {readProfile} from './data.js';
import {showDetails} from './details.js';
import {element, fill, remark, tooltip, visible} from './dom.js';
import {formatTime} from './figures.js';
import {findingList} from './findings.js';
import {Flame} from './flame.js';
import {functionTable, tallyFunctions} from './functions.js';
import {Timeline} from './lanes.js';
import {Names} from './names.js';
import {remembered, viewMaker} from './selection.js';
import {isDark, readState, writeState} from './state.js';
import {waitList} from './waits.js';

/**
 * What the reader must know to trust the rest.
 * @param {View} view
 */
function notices({profile, series}) {
  const damage = profile.recordings.flatMap((recording) => recording.damage ?? []);
  const lacksStacks = profile.series[series]?.diagnosis?.findings.some(({reason, samples}) => (
    reason === 'no-call-chains' && samples === profile.series[series].diagnosis?.samples));
  return [
    damage.length > 0 && `The input is not whole: ${damage[0]}${damage.length > 1 ? `, and ${damage.length - 1} more` : ''}.`,
    profile.step > 0 && `There are so many samples that this page rounds their times to ${formatTime(profile.step)}. The totals are exact, but shorter waits cannot be clicked.`,
    lacksStacks && 'These samples have no stacks, so each shows only the function that was running. trace-record records the callers too.',
  ].flatMap((text) => text ? element('p', {}, text) : []);
}

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.names = new Names(profile.functions);
    this.makeView = viewMaker(profile, (change, replace) => this.go(change, replace));
    this.view = this.makeView(readState(profile));
    this.tallies = remembered();
    this.detailsShown = remembered();
    this.heading = element('header', {id: 'heading'});
    this.notices = element('div', {id: 'notices', role: 'note'});
    this.switches = new Switches(this.view);
    this.timeline = new Timeline(this.view);
    this.tabBar = new TabBar(this.view.go);
    this.flame = new Flame(this.view, this.names);
    this.list = element('div', {class: 'pane scrolls'});
    this.details = element('aside', {id: 'details'});
    fill(document.body, this.heading, this.notices, ...profile.series.length
      ? [this.switches.element, this.timeline.element, this.tabBar.element, element('main', {}, this.flame.element, this.list), this.details, tooltip]
      : [element('main', {}, remark('This profile has no samples. The program may have ended before the first one, or a filter left none. ' +
          'For a program that mostly waits, use trace-record --wall.'))]);
    document.title = visible(profileTitle(profile));
    addEventListener('popstate', () => this.show(readState(profile)));
    addEventListener('keydown', (event) => this.press(event));
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.show(this.view.state));
  }

  /** @param {Partial<State>} change @param {boolean} [replace] */
  go(change, replace = false) {
    const state = {...this.view.state, ...change};
    writeState(this.profile, state, replace);
    this.show(state);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {state} = this.view, isTyping = event.target instanceof HTMLInputElement && event.target.type !== 'checkbox';
    if (event.key === '/' && !isTyping) {
      event.preventDefault();
      this.tabBar.search.select();
    } else if (event.key === 'Escape' && !isTyping) {
      this.go(state.func.length + state.wait.length ? {func: [], wait: []} : state.zoom.length ? {zoom: []} : {time: [], range: [], threads: []});
    }
  }

  /** @param {View} view @param {string} tab */
  contentOf(view, tab) {
    if (tab === 'diagnosis') return findingList(view);
    if (tab === 'waits') return waitList(view, this.names);
    if (!view.stacks.active.length) return remark('There are no samples in the selection.');
    const room = Math.floor((innerWidth - 680) / 7.3);
    return tab === 'functions' ? functionTable(view, this.names, this.tallies([view.flat], () => tallyFunctions(view)), Math.max(30, room)) : null;
  }

  /** @param {View} view @param {State} old */
  showMain(view, old) {
    /** @type {[string, string][]} */
    const tabs = [['flame', 'Flame graph'], ['functions', 'Functions'], ['waits', 'Longest waits'], ['diagnosis', 'Diagnosis']];
    const offered = tabs.filter(([key]) => key !== 'waits' || this.profile.waits.length);
    const tab = offered.some(([key]) => key === view.state.tab) ? view.state.tab : 'flame';
    this.tabBar.update(view, offered, tab);
    const {state} = view;
    this.detailsShown([view.stacks, view.flat, `${state.func}`, `${state.wait}`, state.assembly], () => showDetails(this.details, view, this.names));
    // Picking a row leaves a list as it is, with its place and its length.
    const rest = (/** @type {State} */ each) => JSON.stringify({...each, func: 0, wait: 0, assembly: 0});
    if (this.list.hidden || !this.list.firstChild || rest(state) !== rest(old)) fill(this.list, this.contentOf(view, tab));
    const picked = state.wait.length ? `wait ${state.wait.join(' ')}` : `function ${state.func}`;
    for (const row of this.list.querySelectorAll('[aria-selected]')) row.setAttribute('aria-selected', `${row.getAttribute('data-key') === picked}`);
    this.list.hidden = !this.list.firstChild;
    this.flame.element.hidden = !this.list.hidden;
    if (this.list.hidden) this.flame.update(view);
  }

  /**
   * Controls are made anew, so the focus goes to the one with the same key.
   * @param {State} state
   */
  show(state) {
    const focused = document.activeElement, key = focused?.getAttribute('data-key'), old = this.view.state;
    this.view = this.makeView(state);
    document.documentElement.dataset.theme = isDark(state) ? 'dark' : 'light';
    tooltip.hidden = true;
    showHeading(this.heading, this.view);
    fill(this.notices, ...notices(this.view));
    if (!this.profile.series.length) return;
    this.switches.update(this.view);
    this.timeline.update(this.view);
    this.showMain(this.view, old);
    if (!focused || focused.isConnected) return;
    const twin = [...document.querySelectorAll('[data-key]')].find((each) => each.getAttribute('data-key') === key);
    const heir = twin ?? this.details.querySelector('[tabindex="0"]') ?? this.tabBar.tabs.querySelector('[tabindex="0"]');
    if (heir instanceof HTMLElement) heir.focus({preventScroll: true});
  }
}

readProfile(document.getElementById('data')?.textContent ?? '').then((profile) => {
  const page = new Page(profile);
  page.show(page.view.state);
}, (error) => fill(document.body, remark(`This page cannot be read: it is damaged, or the browser is from before 2023. (${error})`)));
