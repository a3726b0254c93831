#!/usr/bin/env bats
# trace-view's page in Chromium, 1024 pixels wide, with real clicks and keys. Each test also fails on
# any request, exception or console message.
# bats file_tags=extra
load ../lib/setup
load ../lib/recordings
load ../python/interpreters

setup_file() {
    export DEMO=$BATS_FILE_TMPDIR/demo.trace
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o "$DEMO" "$RECORDINGS/demo.data"
}

# Runs the JavaScript on standard input: see tests/lib/page.js.
in_browser() {
    need chromium node
    node "$ROOT/tests/lib/page.js" "$(cat)"
}

simple_page() {
    printf '%s\n' 'main;parse;scan 50' 'main;parse 10' 'main;draw;scan 30' 'main;draw;fill_[k] 10' | trace-view -q -o page.html
}

# Thread 5 stalls from 100 to 300 ms, until thread 6 wakes it.
stall_page() {
    printf 'void %s(void) {}\n' work lock holder >app.c
    echo 'int main(void) {}' >>app.c
    gcc -g -no-pie app.c -o app
    make_up perf.data <<END
r = Events()
clock, stops, waking = r.clock(), r.stops(), r.tracepoint("sched:sched_waking", SCHED_WAKING)
main, work, lock, holder = (symbols("app")[name] + 2 for name in "main work lock holder".split())
r.at(0).comm(5, "app", exec=True)
r.at(0).map_program(5, "$PWD/app")
r.at(0).fork(5, 5, tid=6)
r.at(0).switch(6, False)
for ms in range(1, 401):
    r.at(ms).hit(clock, 6, holder, period=MS)
    if not 100 < ms <= 300:
        r.at(ms).hit(clock, 5, work, main, period=MS)
r.wait(stops, 5, 100, 300, lock, main)
r.at(299).hit(waking, 6, holder, payload=struct.pack("<16si", b"app", 5))
END
    trace-symbolize -q --symbol-path app -o app.trace perf.data
    trace-view -q -o page.html app.trace
}

@test "the functions, callers and callees are trace-report's, also without inlined calls and in a span of time" {
    trace-view -q -o page.html "$DEMO"
    in_browser <<'END'
await browser.open('page.html');
await sameAsReport('trace-report -q --format json $DEMO');
await browser.click('#functions td', 'trace_ray');
await sameNeighbours('#callers', 'trace-report -q --format json --callers "^trace_ray$" $DEMO');
await sameNeighbours('#callees', 'trace-report -q --format json --callees "^trace_ray$" $DEMO');
await browser.click('label', 'Inlined calls');
await sameAsReport('trace-report -q --format json --no-inline $DEMO');
const [[from, y], [to]] = [await inLane(0, 0.31), await inLane(0, 0.58)];
await browser.drag(from, y, to);
const span = (await state()).time.split('.').map((ns) => ns / 1e9).join('-');
assert.notEqual(await browser.text('#selected'), '');
await sameAsReport(`trace-filter -q --time ${span} $DEMO | trace-report -q --format json --no-inline`);
await sameNeighbours('#callers', `trace-filter -q --time ${span} $DEMO | trace-report -q --format json --no-inline --callers "^trace_ray$"`);
END
}

@test "the flame graph zooms, turns over and shows what a search matches; reload and Back keep the view" {
    simple_page
    in_browser <<'END'
await browser.open('page.html');
assert.match(await browser.hover(...await inFlame(2, 0.59)), /^parse\n60.00% · 60 samples/);
assert.match(await browser.hover(...await inFlame(2, 0.61)), /^draw\n40.00%/);
await browser.clickAt(...await inFlame(2, 0.8));
assert.match(await browser.hover(...await inFlame(3, 0.76)), /^fill\n10.00%.*\nkernel/);
await browser.click('#search');
await browser.press(...'SCA');
assert.equal(await browser.text('#matched'), 'Matched 80.00% · 80 samples');
await browser.reload();
assert.equal(await browser.text('#matched'), 'Matched 80.00% · 80 samples');
assert.match(await browser.text('#flame-status'), /^draw: 40.00%/);
await browser.click('button', 'Bottom-up');
assert.match(await browser.hover(...await inFlame(1, 0.79)), /^scan\n80.00%/);
assert.match(await browser.hover(...await inFlame(2, 0.51)), /^draw\n30.00%/);
await browser.back();
assert.match(await browser.text('#flame-status'), /^draw: /);
await browser.back();
assert.match(await browser.text('#flame-status'), /^all: /);
await browser.open('page.html', '#search=/^(fill|parse)$/&zoom=999.1&func=999&time=9.1&threads=x&tab=none&event=none&__proto__=1');
assert.equal(await browser.text('#matched'), 'Matched 70.00% · 70 samples');
END
}

@test "it can be used by keyboard alone" {
    simple_page
    in_browser <<'END'
const tabTo = async (selector) => {
  for (let i = 0; !await browser.evaluate((selector) => document.activeElement.matches(selector), selector); i++) {
    assert.ok(i < 30, selector);
    await browser.press('Tab');
  }
};
await browser.open('page.html');
await tabTo('#flame');
await browser.press('ArrowDown', 'ArrowDown', 'ArrowRight', 'Enter');
assert.equal(await browser.text('#details h2'), 'draw');
await tabTo('#callees tr');
await browser.press('ArrowDown', 'Enter');
assert.equal(await browser.text('#details h2'), 'fill');
await browser.press('Escape', 'Escape');
assert.deepEqual(await state(), {});
await tabTo('[role=tab]');
await browser.press('ArrowRight', 'Enter');
assert.deepEqual((await rows('#functions')).map(([name]) => name), ['scan', 'parse', 'fill', 'main', 'draw']);
await tabTo('[data-key="sort name"]');
await browser.press('Enter', 'Enter');
assert.deepEqual((await rows('#functions')).map(([name]) => name), ['scan', 'parse', 'main', 'fill', 'draw']);
await browser.press('/', 'a', 'r');
assert.deepEqual((await rows('#functions')).map(([name]) => name), ['parse']);
END
}

@test "a stall can be seen, and clicked for its stack and its waker; threads and times filter waits exactly" {
    stall_page
    in_browser <<'END'
await browser.open('page.html');
await sameAsReport('trace-report -q --format json -e wall app.trace');
const [running, stalled] = [await colourAt(await inLane(1, 0.1)), await colourAt(await inLane(1, 0.6))];
assert.ok(running[1] > running[2] && stalled[2] > stalled[1], `${running} is green and ${stalled} is violet`);
await browser.clickAt(...await inLane(1, 0.6));
assert.match(await browser.text('#details'), /app 5\/5 was blocked for 200 ms[^]*lock\sapp.c:2\smain[^]*Woken after 199 ms by app 5\/6\s+holder/);
await browser.click('.lane-labels label', '5/5');
await browser.click('[data-key=From]');
await browser.press(...'0.0505', 'Tab', ...'Backspace '.repeat(12).trim().split(' '), ...'0.25', 'Enter');
await sameAsReport('trace-filter -q --tid 5 --time 0.0505-0.25 app.trace | trace-report -q --format json -e wall');
await pick('Event', 'ArrowDown');
await sameAsReport('trace-filter -q --tid 5 --time 0.0505-0.25 app.trace | trace-report -q --format json -e wait');
await browser.click('button', 'Clear');
await pick('Event', 'ArrowDown');
await sameAsReport('trace-report -q --format json -e cpu-clock app.trace');
await browser.click('[role=tab]', 'Longest waits');
assert.match(await browser.text('#waits tbody'), /^200 ms\s+0.100 s\s+blocked\s+app 5\/5\s+lock ← main\s+app 5\/6/);
END
}

@test "Python's views, its lines and joined workers are trace-report's" {
    need_perf
    need_python science
    OPENBLAS_NUM_THREADS=2 trace-record -q "$PYTHON" "$PROGRAMS/matrix_app.py" 1.5
    trace-view -q -o page.html profile.trace
    in_browser <<'END'
const report = 'trace-report -q --format json profile.trace';
await browser.open('page.html');
await sameAsReport(report);
await pick('Frames', 'ArrowDown');
await sameAsReport(`${report} --python all`);
if (run('nproc') > 1) await browser.click('label', 'Join workers');
await sameAsReport(`${report} --python all --join-workers`);
await pick('Frames', 'ArrowUp', 'ArrowUp');
await sameAsReport(`${report} --python only`);
await browser.click('#functions td', 'do_work');
const line = JSON.parse(run(`${report} --python only --by line`)).rows.find(({name}) => name.endsWith('matrix_app.py:9'));
assert.deepEqual((await rows('#code')).find(([label]) => label === '9'), ['9', line.self_period, line.self, line.total_period, line.total]);
assert.match(await browser.text('#code .hottest'), /return numpy.dot/);
END
}

@test "native lines and instructions have trace-annotate's samples" {
    need_perf
    cat >hot.c <<'END'
__attribute__((noinline)) void hot(void) {
    for (volatile int i = 0; i < 2e8; i++)
        continue;
}
int main(void) { hot(); return 0; }
END
    gcc -O1 -g hot.c -o app
    trace-record -q ./app
    trace-view -q --asm -o page.html profile.trace
    in_browser <<'END'
await browser.open('page.html', '#tab=functions');
for (const name of ['hot', 'main']) {
  const {lines, instructions} = JSON.parse(run(`trace-annotate -q --format json --function '^${name}$' profile.trace`));
  const totals = async () => (await rows('#code')).map((row) => [row[0], row[row.length - 1]]);
  await browser.click(`#functions td[title=${name}]`);
  await browser.click('button', 'Source');
  assert.deepEqual(await totals(), lines.filter(({total}) => total).map(({line, total}) => [`${line}`, total]));
  await browser.click('button', 'Assembly');
  assert.deepEqual(await totals(), instructions.filter(({total}) => total).map(({address, total}) => [address.slice(2), total]));
}
END
}

@test "the diagnosis is at the top, and an unknown frame gives its reason and a remedy to copy" {
    trace-view -q -o page.html "$DEMO"
    in_browser <<'END'
const {samples, attributed, findings} = JSON.parse(run('trace-diagnose --json $DEMO'));
await browser.open('page.html', '#inverted=1');
assert.ok((await browser.text('#health')).startsWith(`${Math.floor(1000 * attributed / samples) / 10}% named`));
let share = 0;
while (!(await browser.hover(...await inFlame(1, share += 0.03))).startsWith('[libcodec.so+0x')) assert.ok(share < 1);
await browser.clickAt(...await inFlame(1, share));
assert.match(await browser.text('#code'), /libcodec.so is stripped/);
await browser.click('#code button', 'Copy');
await browser.click('#search');
await browser.send('Input.dispatchKeyEvent', {type: 'keyDown', commands: ['paste']});
assert.equal((await state()).search, findings[0].remedy);
await browser.click('#health');
assert.ok((await browser.text('#findings')).includes(findings[0].evidence));
END
}

@test "merged recordings get a picker for their labels" {
    trace-symbolize -q --label rank=0 -o 0.trace "$DEMO"
    trace-filter -q --time 0-0.1 "$DEMO" | trace-symbolize -q --label rank=1 -o 1.trace
    trace-view -q -o page.html 0.trace 1.trace
    in_browser <<'END'
await browser.open('page.html');
await sameAsReport('trace-report -q --format json 0.trace 1.trace');
await pick('rank', 'ArrowDown', 'ArrowDown');
await sameAsReport('trace-report -q --format json 1.trace');
END
}

@test "--diff colours by change, with trace-diff's figures" {
    printf '%s\n' 'main;grew 100' 'main;shrank 200' 'main;same 50' 'main;gone 50' >before
    printf '%s\n' 'main;grew 300' 'main;shrank 100' 'main;same 50' >after
    trace-view -q --diff -o page.html before after
    in_browser <<'END'
await browser.open('page.html');
const [grew, shrank, same] = [await colourAt(await inFlame(2, 0.6)), await colourAt(await inFlame(2, 0.85)), await colourAt(await inFlame(2, 0.98))];
assert.ok(grew[0] > grew[2] + 50 && shrank[2] > shrank[0] + 50 && Math.abs(same[0] - same[2]) < 20, `${grew} ${shrank} ${same}`);
await browser.click('label', 'Old widths');
assert.match(await browser.hover(...await inFlame(2, 0.95)), /^gone\n−12.50%/);
await browser.click('[role=tab]', 'Functions');
for (const option of ['', '--normalize']) {
  const table = (await browser.text('#functions tbody')).trim().split('\n').map((row) => row.split('\t'));
  const text = run(`trace-diff -q --top 0 ${option} before after`);
  assert.equal(table.length, 5);
  for (const row of table) assert.match(text, new RegExp(`\\${row[0].replace('−', '-')}~? +\\${row[3].replace('−', '-')}~? +${row[6]}\n`));
  await browser.click('label', 'Normalize');
}
END
}

@test "hostile names and source stay text, and the policy forbids requests" {
    local markup='</script><img src=//example.invalid/x onerror=alert(1)><!--'
    echo "$markup" >'<b>.py'
    printf '%s 7\n' "$markup;__proto__;f (<b>.py:1)" $'constructor;a\u202eb' >folded
    trace-symbolize -q --label "__proto__=$markup" folded | trace-view -q -o page.html - folded
    MARKUP=$markup in_browser <<'END'
await browser.open('page.html');
assert.ok((await browser.hover(...await inFlame(1, 0.2))).startsWith(process.env.MARKUP));
await browser.click('[role=tab]', 'Functions');
assert.ok((await rows('#functions')).some(([name]) => name === process.env.MARKUP));
await browser.click('#functions td', '<b>.py');
assert.ok((await browser.text('#code')).includes(process.env.MARKUP));
await browser.click('[role=tab]', 'Diagnosis');
assert.equal(await browser.evaluate(() => document.querySelectorAll('img, script').length), 0);
assert.deepEqual(browser.problems, []);
assert.equal(await browser.evaluate(() => fetch('data:,x').then(() => 'allowed', () => 'refused')), 'refused');
assert.match(browser.problems.splice(0).join(), /Content Security Policy/);
END
}

@test "long C++ names keep the part that tells them apart" {
    local start='std::__detail::_Hashtable<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, '
    printf '%s 1\n' "$start"{Apple,Banana}', std::allocator<int> >::_M_find_before_node' \
        some::very::deeply::nested::name::space::of::a::library::Class::{first_method,operator\<\<} | trace-view -q -o page.html
    in_browser <<'END'
await browser.open('page.html', '#tab=functions&sort=name');
const names = await browser.evaluate(() => [...document.querySelectorAll('#functions .name')].map((cell) => cell.scrollWidth <= cell.clientWidth && cell.innerText));
[/Class::first_method$/, /Class::operator<<$/, /_M_find_before_node ‹Apple›$/, /_M_find_before_node ‹Banana›$/].forEach((end, i) => assert.match(names[i], end));
END
}

@test "an empty profile, and one without stacks or times, explain themselves" {
    make_up empty.data --pipe </dev/null
    trace-view -q -o empty.html empty.data
    trace-view -q -o flat.html "$RECORDINGS/flat.data"
    head -c 9000 "$RECORDINGS/pipe.data" | trace-view -q -o cut.html || equal $? 3
    simple_page
    in_browser <<'END'
for (const [page, words] of [['empty', 'has no samples'], ['flat', 'have no stacks'], ['page', 'have no times'], ['cut', 'is not whole']]) {
  await browser.open(`${page}.html`);
  assert.ok((await browser.text('body')).includes(words), words);
}
END
}

@test "it follows the system into dark, and nothing sticks out at 1024 pixels" {
    stall_page
    in_browser <<'END'
const background = () => browser.evaluate(() => +getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]);
await browser.open('page.html', '#func=0&search=a&time=1000.90000000&zoom=0');
assert.ok(await background() > 200);
await browser.send('Emulation.setEmulatedMedia', {features: [{name: 'prefers-color-scheme', value: 'dark'}]});
for (let tries = 0; await background() > 50; tries++) assert.ok(tries < 500 && await browser.settle());
await browser.click('[data-key=theme]');
assert.ok(await background() > 200);
assert.deepEqual(await browser.evaluate(() => [document.documentElement.scrollWidth, document.documentElement.scrollHeight]), [1024, 768]);
END
}

@test "with very many samples it rounds their times, says so, and still has trace-report's figures" {
    awk 'BEGIN { for (i = 0; i < 700000; i++) printf "app 5/5 %.6f: 9 ticks:\n\t1 f%d (/a)\n\t2 main (/a)\n\n", 1 + i / 1e5, i * i % 31 }' |
        trace-symbolize -q -o many.trace
    run -0 trace-view -o page.html many.trace
    [[ $output == *"times are rounded to"* ]]
    in_browser <<'END'
await browser.open('page.html');
assert.match(await browser.text('#notices'), /rounds their times/);
await sameAsReport('trace-report -q --format json many.trace');
const [[from, y], [to]] = [await inLane(0, 0.2), await inLane(0, 0.27)];
await browser.drag(from, y, to);
await sameAsReport(`trace-filter -q --time ${(await state()).time.split('.').map((ns) => ns / 1e9).join('-')} many.trace | trace-report -q --format json`);
END
}
