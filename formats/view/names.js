// Fits names into a width, and keeps the part that tells them from the profile's other names.

const LONGEST_HINT = 28;

/**
 * a::f<b<c>>::g becomes a::f<…>::g.
 * @param {string} name
 */
function withoutArguments(name) {
  let depth = 0, result = '';
  for (const [token] of name.matchAll(/operator ?(?:<=>|<<=?|>>=?|->\*?|[<>]=?)|->|[<>]|\w+|[^]/g)) {
    if (token === '<' && (depth || /(\w|operator\W+)$/.test(result))) result += depth++ ? '' : '<…>';
    else if (token === '>' && depth) depth--;
    else if (!depth) result += token;
  }
  return depth ? name : result;
}

/**
 * a::b::c gives …b::c and …c.
 * @param {string} name
 * @param {string} hint
 */
const withoutScopes = (name, hint) => [...name.matchAll(/::|\.(?=[\w<])|\//g)].map((scope) => (
  `…${name.slice(Number(scope.index) + scope[0].length)}${hint}`));

/** @param {string} a @param {string} b */
function commonLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/**
 * The word in which a name first differs from those that sort beside it.
 * @param {string[]} names
 * @param {number} index
 */
function hintAt(names, index) {
  const name = names[index];
  let start = Math.max(commonLength(name, names[index - 1] ?? ''), commonLength(name, names[index + 1] ?? ''));
  while (start && /\w/.test(name[start - 1])) start--;
  return name.slice(start).match(/\w[\w ]*(::\w+)*[*&]*/)?.[0].replace(/^.*::/, (scope) => (
    scope.length < LONGEST_HINT / 2 ? scope : '')).slice(0, LONGEST_HINT) ?? '';
}

export class Names {
  /** @param {Func[]} functions */
  constructor(functions) {
    this.functions = functions;
    /** @type {Map<string, string[]>} ever shorter forms */
    this.forms = new Map();
    /** @type {Map<string, string[]> | undefined} the names that differ only in template arguments */
    this.alike = undefined;
  }

  /** @param {string} name @param {string} bare */
  hint(name, bare) {
    if (!this.alike) {
      this.alike = new Map();
      for (const each of [...new Set(this.functions.map((func) => func.name))].sort()) {
        const key = each.includes('<') ? withoutArguments(each) : '';
        if (key) this.alike.set(key, this.alike.get(key) ?? []).get(key)?.push(each);
      }
    }
    const names = this.alike.get(bare) ?? [];
    const hint = names.length > 1 ? hintAt(names, names.indexOf(name)) : '';
    return hint && ` ‹${hint}›`;
  }

  /** @param {string} name */
  formsOf(name) {
    const place = name.match(/ (\(.*\)|\S*\/(\S+:\d+\S*))$/);
    if (place) {
      const start = name.slice(0, place.index);
      return [name, ...place[2] ? [`${start} ${place[2]}`] : [], start, ...withoutScopes(start, '')];
    }
    const bare = withoutArguments(name);
    const hint = bare === name ? '' : this.hint(name, bare);
    return [name, bare + hint, ...name.startsWith('[') ? [] : withoutScopes(bare, hint)];
  }

  /** @param {number} func @param {number} room in characters */
  fit(func, room) {
    const {name} = this.functions[func];
    if (name.length <= room) return name;
    const forms = this.forms.get(name) ?? this.formsOf(name);
    this.forms.set(name, forms);
    const last = forms[forms.length - 1].replace(/^…/, '');
    const tail = room < 10 ? 0 : Math.floor(room / 2);
    return forms.find((form) => form.length <= room) ??
      (last.length <= room ? last : `${last.slice(0, room - tail - 1)}…${last.slice(last.length - tail)}`);
  }
}
