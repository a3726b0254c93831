// Usage: time_page.js PAGE. Prints the milliseconds until it is drawn, and those that the slowest of
// several zooms and of several searches took from the input to the next frame.
'use strict';
const {withBrowser} = require('../lib/browser.js');

withBrowser(async (browser) => {
  await browser.resize(1400, 900);
  const loads = [];
  for (let i = 0; i < 3; i++) loads.push(await browser.open(process.argv[2]));
  await browser.evaluate(() => {
    window.delays = {click: [0], input: [0]};
    for (const type of ['click', 'input']) {
      addEventListener(type, ({timeStamp}) => requestAnimationFrame(() => setTimeout(() => (
        window.delays[type].push(performance.now() - timeStamp)))), true);
    }
  });
  for (const [row, share] of [[1, 0.3], [4, 0.2], [7, 0.1], [0, 0.5], [3, 0.6], [0, 0.5]]) {
    const {x, y, width} = await browser.box('#flame canvas');
    await browser.clickAt(x + width * share, y + 19 * (row + 0.5));
  }
  await browser.click('#search');
  for (const key of 'er1') await browser.press(key);
  const {click, input} = await browser.evaluate(() => window.delays);
  console.log(loads.sort((a, b) => a - b)[1], Math.max(...click), Math.max(...input));
});
