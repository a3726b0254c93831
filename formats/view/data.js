// Unpacks the profile that page.c wrote.

export const Span = {none: 0, sampled: 1, unsampled: 2, blocked: 3, preempted: 4, lost: 5};

/** @param {number} span */
export const isWait = (span) => span === Span.blocked || span === Span.preempted;

class Varints {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  // Shifts would cut a number to 32 bits.
  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  /** @template {Int32Array | Float64Array} T @param {T} array @returns {T} */
  fill(array) {
    for (let i = 0; i < array.length; i++) array[i] = this.next();
    return array;
  }

  /** @param {number} count */
  sums(count) {
    const array = new Float64Array(count);
    for (let i = 0, sum = 0; i < count; i++) {
      const step = this.next();
      array[i] = sum += step % 2 ? -(step + 1) / 2 : step / 2;
    }
    return array;
  }

  /**
   * A table that was written row by row.
   * @param {number} width
   * @param {number} first the first row's index
   */
  columns(width, first) {
    const count = first + this.next();
    const columns = Array.from({length: width}, () => new Int32Array(count));
    for (let row = first; row < count; row++) {
      for (const column of columns) column[row] = this.next();
    }
    return columns;
  }
}

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const inflater = new (/** @type {any} */ (window).DecompressionStream)('deflate');
  const stream = /** @type {any} */ (new Blob([bytes]).stream()).pipeThrough(inflater);
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Varints} numbers @returns {Track} */
function readTrack(numbers) {
  const [series, lane, hasTimes, rows] = numbers.fill(new Int32Array(4));
  return {
    series,
    lane,
    hasTimes: hasTimes > 0,
    time: numbers.sums(rows),
    weight: numbers.sums(rows),
    count: numbers.fill(new Float64Array(rows)),
    shape: numbers.fill(new Int32Array(rows)),
  };
}

/** @param {string} base64 @returns {Promise<Profile>} */
export async function readProfile(base64) {
  const numbers = new Varints(await inflate(base64));
  const size = numbers.next();
  const page = JSON.parse(new TextDecoder().decode(numbers.bytes.subarray(numbers.at, numbers.at + size)));
  numbers.at += size;
  page.functions = page.functions.map((/** @type {any[]} */ [name, module, kind, reason]) => (
    {name, module: page.modules[module], kind, reason}));
  const [func, file, line, inlined, instruction] = numbers.columns(5, 1);
  page.frames = {func: func.map((n) => n - 1), file: file.map((n) => n - 1), line, inlined, instruction};
  const nodeCount = numbers.next();
  page.nodes = {
    parent: numbers.fill(new Int32Array(nodeCount)).map((distance, node) => node - distance),
    frame: numbers.fill(new Int32Array(nodeCount)),
  };
  const [span, ...nodes] = numbers.columns(1 + page.views * (page.joins ? 2 : 1), 0);
  page.shapes = {span, nodes};
  page.tracks = Array.from({length: numbers.next()}, () => readTrack(numbers));
  return page;
}
