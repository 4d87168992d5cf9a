// What a typed phrase matches. This mirrors query.py and matching.py in explore/, which state the rules.
// `words` holds the folded spellings of each word: its form, its lemma, and then any others.

const [MAX_TERMS, MAX_READINGS, MAX_STEPS] = [20, 64, 2000];
const STRAY_JOINERS =
  /(?<![\u0600-\u109f\u1780-\u18af\ufb50-\ufefc\u2600-\u27bf\u{1f000}-\u{1faff}\u200c\u200d])[\u200c\u200d]+/gu;

const normal = (text) => text
  .replace(/[\u00ad\u200b\u200e\u200f\u2060\ufeff]/g, "")
  .replace(/[‘’‚‛ʼ´′]/g, "'").replace(/[“”„‟]/g, '"').replace(/[\u2010\u2011]/g, "-")
  .replace(/[ĳĲ\ufb00-\ufb06]/g, (ligature) => ligature.normalize("NFKC"))
  .replace(STRAY_JOINERS, "").normalize() || text;

function fold(word) {
  const lower = normal(word).toLowerCase();
  const letters = [...lower.normalize("NFD").replace(/[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652'-]/g, "")];
  return letters.map((letter) => data.plainLetters[letter] ?? letter).join("") || lower;
}

const termsOf = (text) => normal(text).replace(/…|\.\.\./g, " ").split(/\s+/).filter(Boolean);
const keyOf = (terms) => terms.toSorted().join("\t");
const lemmaKey = (words) => keyOf(words.map(([, lemma]) => lemma));

// The ways to cut a term into pieces.
function readingsOf(typed) {
  const term = fold(typed);
  const parts = typed.split(/['-]/).filter(Boolean).map(fold);
  const halves = Array.from({ length: term.length - 1 }, (_, at) => [term.slice(0, at + 1), term.slice(at + 1)]);
  const all = [[term], parts.length ? parts : [term], ...halves];
  return [...new Map(all.map((pieces) => [pieces.join(" "), pieces])).values()];
}

// A phrase's terms in any order, with and without those in brackets, as in "make (a) decision".
const waysOf = (text) => [/[()]/g, /\([^()]*\)/g].map((part) => keyOf(termsOf(text.replace(part, "")).map(fold)));

// Null if nothing was typed. `keys` are the lemmas of MWEs that match whatever their forms.
function phraseOf(query, spellings) {
  const terms = termsOf(query).slice(0, MAX_TERMS);
  if (!terms.length) return null;
  const ways = waysOf(query);
  const bare = ways[0].split("\t").filter((term) => !data.articles.includes(term));
  if (bare.length > 1) ways.push(keyOf(bare));
  const cited = new Set(data.types.filter((type) => (type.ways ??= waysOf(type.name ?? "")).some((way) => way && ways.includes(way))));
  const keys = spellings.filter(({ type }) => cited.has(type)).map(({ words }) => lemmaKey(words));
  return { terms: terms.map(readingsOf), cited, keys: new Set([...keys, ...ways.filter((way) => way.includes("\t"))]) };
}

function readingsIn(phrase, words) {
  const present = new Set(words.flat());
  return phrase.terms.reduce((readings, term) => {
    const possible = term.filter((pieces) => pieces.every((piece) => present.has(piece)));
    return readings.flatMap((start) => possible.map((pieces) => [...start, ...pieces])).slice(0, MAX_READINGS);
  }, [[]]);
}

// The offer that each wanted item gets to itself, or null: Kuhn's bipartite matching.
function paired(wanted, offers) {
  const taken = new Map();
  const place = (item, tried) => offers.some((offer, at) => {
    if (tried.has(at) || !offer.includes(wanted[item])) return false;
    tried.add(at);
    return (!taken.has(at) || place(taken.get(at), tried)) && taken.set(at, item);
  });
  return wanted.every((_, item) => place(item, new Set())) ? [...taken.keys()] : null;
}

// The positions among an MWE's own words by which it matches, if it does.
function matchWithin(phrase, own, type) {
  if (phrase.cited.has(type) || phrase.keys.has(lemmaKey(own))) return [...own.keys()];
  return readingsIn(phrase, own).map((pieces) => paired(pieces, own)).find(Boolean);
}

// The same for positions in its sentence, whose other words may spell the rest of the phrase.
function matchOfMwe(phrase, words, { words: mwe, type }) {
  const own = mwe.map((word) => words[word]);
  const inside = matchWithin(phrase, own, type);
  if (inside || own.length < 2) return inside?.map((at) => mwe[at]);
  const distance = (word) => Math.min(...mwe.map((member) => Math.abs(member - word)));
  const nearest = [...words.keys()].sort((a, b) => distance(a) - distance(b));
  for (const pieces of readingsIn(phrase, words)) {
    const spelt = pieces.map((piece) => [...own.keys()].filter((at) => own[at].includes(piece)));
    const found = paired([...own.keys()], spelt) && paired(pieces, nearest.map((word) => words[word]));
    if (found) return found.map((at) => nearest[at]);
  }
}

function linksOf(heads) {
  const links = heads.map(() => new Set());
  heads.forEach((head, word) => {
    for (const other of [word - 1, head, heads.includes(word) ? null : heads[head]]) {
      links[other]?.add(word);
      if (links[other]) links[word].add(other);
    }
  });
  return links;
}

// The positions of all words that spell the phrase and hang together, marked or not.
function linkedMatches(phrase, words, heads) {
  const readings = readingsIn(phrase, words);
  const links = readings.length && linksOf(heads);
  const used = [];
  const without = (pieces, piece) => pieces.toSpliced(pieces.indexOf(piece), 1);
  function grown(chosen, rest, tried) {
    if (!rest.length) return chosen;
    const away = (word) => Math.abs(word - Math.min(...chosen));
    const near = [...new Set(chosen.flatMap((word) => [...links[word]]))]
      .filter((word) => !chosen.includes(word) && !used.includes(word));
    for (const word of near.sort((a, b) => away(a) - away(b) || a - b)) {
      for (const piece of rest.filter((each) => words[word].includes(each)).sort()) {
        const [more, fewer] = [[...chosen, word].sort(), without(rest, piece).sort()];
        const state = `${more} ${fewer}`;
        const found = !tried.has(state) && tried.size < MAX_STEPS && grown(more, fewer, tried.add(state));
        if (found) return found;
      }
    }
  }
  for (const pieces of readings) {
    const first = pieces.reduce((longest, piece) => (piece.length > longest.length ? piece : longest));
    words.forEach((own, word) => {
      if (own.includes(first) && !used.includes(word)) used.push(...(grown([word], without(pieces, first), new Set()) ?? []));
    });
  }
  return used;
}

// Any person of the reflexive pronoun is also spelt as a dictionary cites it.
function spelt([form, lemma, ...others], mayBeReflexive) {
  return [form, lemma || form, ...others, ...(mayBeReflexive && data.pronouns.includes(form) ? data.reflexive : [])];
}

// Worked out when a phrase is first looked for.
function wordsOf(sentence) {
  sentence.words ??= sentence.forms.map((form, word) => {
    const tokens = sentence.contractions.filter(([first, last]) => first <= word && word <= last);
    const mwes = sentence.mwes.filter(({ words }) => words.includes(word));
    const isFree = !/^nsubj(:pass)?$/.test(sentence.relations[word]);
    const mayBeReflexive = isFree && (!mwes.length || mwes.some(({ type }) => type.isReflexive));
    return spelt([form, sentence.lemmas[word], ...tokens.map((token) => token[2])].map(fold), mayBeReflexive);
  });
  return sentence.words;
}
