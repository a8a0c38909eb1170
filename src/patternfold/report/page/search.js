// Reads a query as names, and answers for each: in these cards, in the data but in none, or unknown.

const MOST_ANSWERS = 300;
const MOST_ALIKE = 2000;
// What joins the parts of ENSG...|TP53, ENSG..._TP53, "A /// B" and "A;B", as in core/ids.py.
const JOINT = /[|;,]|\/\/+|(?<=[A-Z]\d{11})(?:\.\d+)?[_:]/;
const QUOTED = /(?<![\p{L}\d])(["'`“‘])(.+?)["'`”’](?![\p{L}\d])/gu;
// What R and Python print around the items of a vector, list, array or index.
const WRAPPING = /\b(dtype|name|length)=("[^"]*"|'[^']*'|\w+)|^\s*\[\d+\] |^Levels:.*|\b(c|list|set|array|Index|np\.\w+)\(/g;

const keyOf = (text) => text.trim().toLowerCase();

// Each name's bearers: {axis, position} for a row or column, and {term, cards} for a set or the like.
function indexNames(data) {
  const index = new Map();
  const add = (text, bearer) => {
    const key = keyOf(text);
    const bearers = index.get(key);
    if (!bearers) index.set(key, [bearer]);
    else if (bearers.at(-1) !== bearer) bearers.push(bearer);
  };
  for (const [axis, names] of Object.entries(data.names)) {
    const columns = [names.ids, names.titles, ...names.annotations].filter(Boolean);
    for (let position = 0; columns.length && position < names.count; position++) {
      const bearer = { axis, position };
      for (const column of columns) {
        add(column[position], bearer);
        // The phrases of a title, and numbers in a list, are not ids.
        const parts = column[position].split(JOINT).map(keyOf);
        if (parts.length < 2 || parts.some((part) => part.includes(" "))) continue;
        for (const part of parts) if (column === names.ids || isNaN(part)) add(part, bearer);
      }
    }
  }
  const terms = new Map();
  data.cards.forEach((card, place) => {
    for (const [names, remark] of card.terms) {
      const term = names.join(" ");
      if (!terms.has(term)) {
        terms.set(term, { term, cards: new Map() });
        for (const name of names) add(name, terms.get(term));
      }
      terms.get(term).cards.set(place, remark);
    }
  });
  index.delete("");
  return index;
}

function bearersOf(data, name) {
  data.index ??= indexNames(data);
  const numbered = Object.entries(data.names)
    .filter(([, names]) => !names.ids && /^(0|[1-9]\d*)$/.test(name) && Number(name) < names.count)
    .map(([axis]) => ({ axis, position: Number(name) }));
  return [...numbered, ...(data.index.get(keyOf(name)) ?? [])];
}

function bearersContaining(data, text) {
  const key = keyOf(text);
  const found = new Set();
  for (const [name, bearers] of data.index) if (name.includes(key)) bearers.forEach((each) => found.add(each));
  return [...found];
}

// The names in a pasted text. A piece is cut further only while it is not itself a name.
function namesIn(text, isKnown, isPhrase) {
  let lines = text.split(/\r?\n/);
  if (/\bdtype: /.test(lines.findLast((line) => line.trim()))) {
    // A printed pandas Series has its index before each value.
    lines = lines.filter((line) => !/\bdtype: /.test(line)).map((line) => line.replace(/^\d+\s+/, ""));
  }
  const unwrap = (piece) => {
    const bare = piece.replace(WRAPPING, " ").replace(/^[\s[({]+(?=["'])/, "");
    const quoted = [...bare.matchAll(QUOTED)].map((match) => match[2]);
    return quoted.length ? [...quoted, ...cut(bare.replace(QUOTED, ","), 2)] : cut(bare, 2);
  };
  const separators = [/\t/, null, /[,;]/, /\s+/];
  const cut = (piece, level) => {
    // The apostrophe is the one that keeps an id as text in a spreadsheet.
    const known = [piece.trim(), piece.trim().replace(/^'/, "")].find(isKnown);
    if (known !== undefined) return [known];
    if (level === 1) return unwrap(piece);
    if (level < separators.length) return piece.split(separators[level]).flatMap((part) => cut(part, level + 1));
    const bare = piece.replace(/^[[({]+/, "");
    return [[bare, bare.replace(/[\])}]$/, "")].find(isKnown) ?? bare.replace(/[\])}]+$/, "")];
  };
  const names = lines.flatMap((line) => cut(line, 0)).filter(Boolean);
  // Words that are not all names may be part of a title, or of a set's description.
  if (!names.every(isKnown) && isPhrase(text)) return [text.trim()];
  return [...new Map(names.map((name) => [keyOf(name), name])).values()];
}

// The cards that hold a bearer, each with a remark.
function holdersOf(data, { axis, position, cards }) {
  const holds = (card) => indexIn(card.holds[axis] ?? [], position) >= 0;
  return cards ?? new Map(data.cards.flatMap((card, place) => (holds(card) ? [[place, ""]] : [])));
}

// A list of {name, hits}. A lone name that nothing bears gets `alike`: what has it as a part.
function search(data, text) {
  const hit = (bearer) => ({ ...bearer, holders: holdersOf(data, bearer) });
  const isKnown = (name) => bearersOf(data, name).length > 0;
  const names = namesIn(text, isKnown, (phrase) => bearersContaining(data, phrase).length > 0);
  return names.map((name) => {
    const hits = bearersOf(data, name).map(hit);
    const alike = hits.length || names.length > 1 ? [] : bearersContaining(data, name);
    const first = alike.slice(0, MOST_ALIKE).map(hit);
    first.sort((a, b) => Boolean(b.holders.size) - Boolean(a.holders.size));
    return { name, hits, alike: first, nAlike: alike.length };
  });
}

const labelOf = (data, hit) => hit.term ?? titleOf(data.names[hit.axis], hit.position);

function answerLine(data, entries, noun, hit, typed) {
  const line = element("li", "");
  const label = labelOf(data, hit);
  const isNamed = !typed || keyOf(label).includes(keyOf(typed));
  const kind = hit.axis && (hit.axis === "column" || !isNaN(label)) ? `${hit.axis} ` : "";
  line.append(isNamed ? kind : `${typed}, ${kind}`, element("b", label), ": ");
  if (!hit.holders.size) line.append(`measured, but in no ${noun} here`);
  else if (hit.holders.size > 3 && hit.holders.size === entries.length) line.append(`in every ${noun} here`);
  else {
    [...hit.holders].forEach(([place, remark], nth) => {
      line.append(nth ? ", " : "in ", entries[place].link.cloneNode(true), remark && ` (${remark})`);
    });
  }
  return line;
}

function showAnswers(output, data, entries, answers) {
  const noun = output.dataset.noun;
  const placed = answers.filter(({ hits }) => hits.some((hit) => hit.holders.size)).length;
  const unknown = answers.filter(({ hits }) => !hits.length).length;
  const list = element("ul", "");
  let left = 0;
  const add = (make) => (list.childElementCount < MOST_ANSWERS ? list.append(make()) : left++);
  for (const { name, hits, alike, nAlike } of answers) {
    if (!hits.length) {
      const parts = nAlike ? `, but part of ${counted(nAlike, "other name")}:` : "";
      const line = element("li", `: unknown as a name here${parts}`);
      line.prepend(element("b", name));
      add(() => line);
    }
    for (const hit of hits) add(() => answerLine(data, entries, noun, hit, name));
    for (const hit of alike) add(() => answerLine(data, entries, noun, hit));
  }
  if (left) list.append(element("li", `${counted(left, "more answer")} not listed`));
  const tally = `${placed} found, ${answers.length - placed - unknown} measured but in no ${noun} here, ${unknown} unknown`;
  output.replaceChildren(...(answers.length > 1 ? [element("p", `${answers.length} names: ${tally}`)] : []), list);
}
