// Drives headless Chromium over its debugging pipe, with the mouse and the keys that a user has.
'use strict';
const {spawn} = require('child_process');
const fs = require('fs');
const path = require('path');

const KEY_CODES = {Backspace: 8, Tab: 9, Enter: 13, Escape: 27, ' ': 32, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40};

class Browser {
  constructor() {
    this.directory = fs.mkdtempSync('browser-');
    this.process = spawn('chromium', ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
      '--disable-background-networking', '--disable-component-update', '--host-resolver-rules=MAP * ~NOTFOUND',
      '--remote-debugging-pipe', `--user-data-dir=${this.directory}`, ...process.getuid() ? [] : ['--no-sandbox']],
    {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
    this.calls = [];
    this.problems = []; // console messages, exceptions, dialogs, and requests for anything but the page
    let pending = '';
    this.process.stdio[4].setEncoding('utf8').on('data', (text) => {
      const messages = (pending + text).split('\0');
      pending = messages.pop();
      messages.map((message) => JSON.parse(message)).forEach((message) => this.receive(message));
    });
  }

  receive({id, result, error, method, params}) {
    if (id !== undefined) {
      if (error) this.calls[id].reject(new Error(error.message));
      else this.calls[id].resolve(result);
    } else if (method === 'Page.loadEventFired') {
      this.loaded?.();
    } else if (/^(Runtime\.(consoleAPICalled|exceptionThrown)|Log\.entryAdded|Page\.javascriptDialogOpening)$/.test(method) ||
        (method === 'Network.requestWillBeSent' && params.request.url !== this.url)) {
      this.problems.push(JSON.stringify(params).slice(0, 700));
    }
  }

  send(method, params = {}) {
    return new Promise((resolve, reject) => {
      const id = this.calls.push({resolve, reject}) - 1;
      this.process.stdio[3].write(`${JSON.stringify({id, method, params, sessionId: this.session})}\0`);
    });
  }

  async start() {
    const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
    this.session = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
    await Promise.all(['Page', 'Runtime', 'Log', 'Network'].map((domain) => this.send(`${domain}.enable`)));
    await this.send('Emulation.setFocusEmulationEnabled', {enabled: true});
    await this.resize(1024, 768);
  }

  resize(width, height, deviceScaleFactor = 1) {
    return this.send('Emulation.setDeviceMetricsOverride', {width, height, deviceScaleFactor, mobile: false});
  }

  // Runs the function in the page.
  async evaluate(func, ...values) {
    const expression = `(${func})(...${JSON.stringify(values)})`;
    const {result, exceptionDetails} = await this.send('Runtime.evaluate', {expression, awaitPromise: true, returnByValue: true});
    if (exceptionDetails) throw new Error(`${exceptionDetails.exception.description}\nin ${expression}\n${this.problems}`);
    return result.value;
  }

  // Until the page has been drawn. Returns the milliseconds since it began to load.
  settle() {
    return this.evaluate(() => new Promise((resolve, reject) => {
      const check = () => document.getElementById('data') && performance.now() > 60000 ? reject(new Error('the page did not start'))
        : document.getElementById('data') ? setTimeout(check, 2) : requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      check();
    }));
  }

  async load(method, params) {
    await Promise.all([new Promise((resolve) => this.loaded = resolve), this.send(method, params)]);
    if (this.problems.length) throw new Error(this.problems.join('\n'));
    return this.settle();
  }

  async open(file, fragment = '') {
    if (this.url) await this.load('Page.navigate', {url: 'about:blank'});
    this.url = `file://${path.resolve(file)}`;
    return this.load('Page.navigate', {url: this.url + fragment});
  }

  reload() {
    return this.load('Page.reload');
  }

  async back() {
    await this.evaluate(() => new Promise((resolve) => {
      addEventListener('popstate', () => resolve(), {once: true});
      history.back();
    }));
    await this.settle();
  }

  // The place on the screen of the first element that fits the selector and has the text.
  box(selector, text = '') {
    return this.evaluate((selector, text) => {
      const found = [...document.querySelectorAll(selector)].find((each) => each.textContent.includes(text));
      if (found.tagName !== 'CANVAS') found.scrollIntoView({block: 'center'});
      return found.getBoundingClientRect().toJSON();
    }, selector, text);
  }

  async mouse(type, x, y, buttons = 0) {
    await this.send('Input.dispatchMouseEvent', {type, x, y, buttons, button: type === 'mouseMoved' && !buttons ? 'none' : 'left', clickCount: 1});
  }

  async hover(x, y) {
    await this.mouse('mouseMoved', x, y);
    await this.settle();
    return this.evaluate(() => document.querySelector('#tooltip:not([hidden])')?.innerText ?? '');
  }

  async drag(x, y, toX) {
    await this.mouse('mouseMoved', x, y);
    await this.mouse('mousePressed', x, y, 1);
    if (toX !== x) await this.mouse('mouseMoved', toX, y, 1);
    await this.mouse('mouseReleased', toX, y);
    await this.settle();
  }

  clickAt(x, y) {
    return this.drag(x, y, x);
  }

  async click(selector, text) {
    const {x, y, width, height} = await this.box(selector, text);
    await this.clickAt(x + width / 2, y + height / 2);
  }

  async press(...keys) {
    for (const key of keys) {
      const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;
      for (const type of ['keyDown', 'keyUp']) {
        await this.send('Input.dispatchKeyEvent', {type, key, text, windowsVirtualKeyCode: KEY_CODES[key]});
      }
    }
    await this.settle();
  }

  text(selector) {
    return this.evaluate((selector) => document.querySelector(selector).innerText, selector);
  }

  async screenshot(file) {
    fs.writeFileSync(file, Buffer.from((await this.send('Page.captureScreenshot')).data, 'base64'));
  }

  async close() {
    this.session = undefined;
    this.send('Browser.close');
    await new Promise((resolve) => this.process.on('exit', resolve));
    fs.rmSync(this.directory, {recursive: true, force: true, maxRetries: 5});
  }
}

// Gives the function a browser, and fails the process if it throws or a page had any problem.
exports.withBrowser = async (use) => {
  const browser = new Browser();
  try {
    await browser.start();
    await use(browser);
    if (browser.problems.length) throw new Error(browser.problems.join('\n'));
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  await browser.close();
};
