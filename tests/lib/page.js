// Usage: page.js SCRIPT. Runs the script, which has await, with a browser and what this exports.
'use strict';
const assert = require('assert').strict;
const {execSync} = require('child_process');
const {withBrowser} = require('./browser.js');

const FLAME_ROW = 19, LANE_HEIGHT = 20;

function helpers(browser) {
  const run = (command) => execSync(command, {maxBuffer: 1 << 28, shell: 'bash'}).toString();
  const state = async () => Object.fromEntries(new URLSearchParams((await browser.evaluate(() => location.hash)).slice(1)));
  // Each row's name, and then the weight and the count of each cell that has a share.
  const rows = (selector) => browser.evaluate((selector) => [...document.querySelectorAll(`${selector} tr`)].flatMap((row) => {
    const name = row.querySelector('.name, .label');
    const cells = [...row.querySelectorAll('[data-weight]')];
    return name && cells.length ? [[name.title || name.textContent, ...cells.flatMap(({dataset}) => [+dataset.weight, +dataset.count])]] : [];
  }), selector);
  const sorted = (list) => list.map((row) => JSON.stringify(row)).sort();
  const place = async (selector, rowHeight, row, share) => {
    const {x, y, width} = await browser.box(selector);
    return [x + width * share, y + rowHeight * (row + 0.5)];
  };
  return {
    run, state, rows,
    // The page's table has the figures of the JSON that the command prints.
    async sameAsReport(command) {
      const report = JSON.parse(run(`${command} --split-unnamed`));
      await browser.click('[role=tab]', 'Functions');
      while (await browser.evaluate(() => !document.querySelector('.more').hidden)) await browser.click('.more');
      assert.ok(report.rows.length > 0);
      assert.deepEqual(sorted(await rows('#functions')),
        sorted(report.rows.map((row) => [row.name, row.self_period, row.self, row.total_period, row.total])));
      assert.deepEqual(await browser.evaluate(() => ({...document.getElementById('selected').dataset})),
        {weight: `${report.period}`, count: `${report.samples}`});
    },
    async sameNeighbours(selector, command) {
      assert.deepEqual(sorted(await rows(selector)), sorted(JSON.parse(run(command)).rows.map((row) => [row.name, row.total_period, row.total])));
    },
    inFlame: (row, share) => place('#flame canvas', FLAME_ROW, row, share),
    inLane: (row, share) => place('#lanes', LANE_HEIGHT, row, share),
    async pick(label, ...keys) {
      await browser.evaluate((label) => document.querySelector(`[data-key="pick ${label}"]`).focus(), label);
      await browser.press(...keys);
    },
    colourAt: ([x, y]) => browser.evaluate((x, y) => {
      const canvas = document.elementFromPoint(x, y), {left, top} = canvas.getBoundingClientRect();
      const copy = new OffscreenCanvas(1, 1).getContext('2d');
      copy.drawImage(canvas, Math.round(left - x), Math.round(top - y));
      return [...copy.getImageData(0, 0, 1, 1).data];
    }, x, y),
  };
}

withBrowser((browser) => {
  const scope = {browser, assert, ...helpers(browser)};
  const AsyncFunction = (async () => {}).constructor;
  return new AsyncFunction(...Object.keys(scope), process.argv[2])(...Object.values(scope));
});
