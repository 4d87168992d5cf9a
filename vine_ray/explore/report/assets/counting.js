// The figures of the whole corpus under the filters.
//
// A label is an MWE's words with one category, from the output or from gold. Its `step` is the last
// position of the slider at which the output has it, or -1. A cell is a count of equal labels.
// comparison.py explains the other fields.

const rowsOf = (columns) => Object.values(columns)[0].map((_, row) =>
  Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[row]])));

const spellings = rowsOf(data.spellings).map((row) => {
  const type = data.types[row.type];
  const lines = row.words ? row.words.split("\n") : [];
  return { type, words: lines.map((line) => spelt(line.split("\t"), type.isReflexive)) };
});
const cells = rowsOf(data.cells);
for (const label of [...cells, ...data.sentences.flatMap((sentence) => sentence.mwes)]) {
  label.type = spellings[label.spelling].type;
  label.category = label.type.category;
}
for (const sentence of data.sentences) {
  for (const name of ["tags", "relations"]) sentence[name] = sentence[name].split(" ");
}

// The official scores ask only for the right words, and those of a category for that category too.
function verdictOf(label, step, byCategory) {
  const found = label.step >= step;
  if (!data.scores) return found && "found";
  if (byCategory) return found ? (label.inGold ? "correct" : "spurious") : label.inGold && "missed";
  if (label.spanStep < step) return label.firstInGold && "missed";
  return label.likeliest && (label.inGold ? "correct" : label.spanInGold ? "mislabelled" : "spurious");
}

const judgesCategory = ({ categories, verdict }) => categories.length > 0 && verdict !== "mislabelled";

const passes = (label, group, { categories, type, group: chosen }) =>
  (!categories.length || categories.includes(label.category))
  && (!type || label.type === type)
  && (chosen === null || group === chosen);

let matched = { query: null };

// A cell knows only its MWE's own words. MWEs that match by words round them come from the sentences.
function matching(query) {
  if (matched.query === query) return matched;
  const phrase = phraseOf(query, spellings);
  if (!phrase) return (matched = { query, phrase, cells, isWhole: true });
  const fits = spellings.map(({ words, type }) => words.length > 0 && matchWithin(phrase, words, type));
  const others = data.sentences.flatMap((sentence) => sentence.mwes
    .filter((mwe) => !fits[mwe.spelling] && matchOfMwe(phrase, wordsOf(sentence), mwe))
    .map((mwe) => ({ ...mwe, group: sentence.group, count: 1 })));
  const mayNeedSentences = others.length > 0 || normal(query).split(/[\s'-]+/).filter(Boolean).length > 2;
  const isWhole = !data.isSample || !(mayNeedSentences || data.listedTypes !== null);
  return (matched = { query, phrase, cells: [...cells.filter((cell) => fits[cell.spelling]), ...others], isWhole });
}

const chosenCells = (filters) => matching(filters.query).cells.filter((cell) => passes(cell, cell.group, filters));

// The MWEs that the output has, or else those with the chosen verdict.
function countedCells(filters) {
  const byCategory = judgesCategory(filters);
  return chosenCells(filters).filter((cell) => {
    const verdict = verdictOf(cell, filters.step, byCategory);
    return filters.verdict ? verdict === filters.verdict : verdict && verdict !== "missed";
  });
}

function totals(chosen, field) {
  const counts = new Map();
  for (const cell of chosen) counts.set(cell[field], (counts.get(cell[field]) ?? 0) + cell.count);
  return counts;
}

function score(correct, predicted, gold) {
  const [precision, recall] = [correct / (predicted || 1), correct / (gold || 1)];
  return { correct, predicted, gold, precision, recall, f1: (2 * correct) / (predicted + gold || 1) };
}

// The score of the chosen MWEs at each position of the slider.
function scoresBySteps(filters) {
  const byCategory = filters.categories.length > 0 || filters.type !== null;
  const [correct, predicted] = [0, 1].map(() => Array(data.steps + 2).fill(0));
  let gold = 0;
  for (const cell of chosenCells(filters)) {
    if (byCategory ? cell.inGold : cell.firstInGold) gold += cell.count;
    if (cell.step < 0 || !(byCategory || cell.likeliest)) continue;
    predicted[cell.step] += cell.count;
    if (byCategory ? cell.inGold : cell.spanInGold) correct[cell.step] += cell.count;
  }
  for (let step = data.steps; step >= 0; step--) {
    correct[step] += correct[step + 1];
    predicted[step] += predicted[step + 1];
  }
  return correct.slice(0, -1).map((count, step) => score(count, predicted[step], gold));
}

// How a type's count in a group differs from that in the rest of the corpus. As in explore/groups.py.
function keyness(count, words, countElsewhere, wordsElsewhere) {
  const rate = (count + countElsewhere) / (words + wordsElsewhere);
  const term = (observed, expected) => (observed > 0 ? observed * Math.log(observed / expected) : 0);
  const terms = (uses, size) => term(uses, rate * size) + term(size - uses, (1 - rate) * size);
  return {
    isOverused: count > rate * words,
    logLikelihood: 2 * (terms(count, words) + terms(countElsewhere, wordsElsewhere)),
    logRatio: Math.log2(count / words / ((countElsewhere || 0.5) / wordsElsewhere)),
  };
}

// For each group, the types that it uses more than the rest does, the most significant first.
function typicalTypes(filters) {
  const chosen = countedCells({ ...filters, type: null, group: null }).filter(({ type }) => !type.isRest);
  const everywhere = totals(chosen, "type");
  const ofGroup = data.groups.words.map(() => []);
  for (const cell of chosen) ofGroup[cell.group].push(cell);
  return data.groups.words.map((words, group) => [...totals(ofGroup[group], "type")]
    .map(([type, count]) => ({ type, count, ...keyness(count, words, everywhere.get(type) - count, data.words - words) }))
    .filter((key) => key.isOverused && key.count > 1 && key.logLikelihood >= data.groups.significant)
    .sort((a, b) => b.logLikelihood - a.logLikelihood));
}

// A sentence's MWEs under all filters but the words, each with its verdict.
function judgedMwes(sentence, filters) {
  const byCategory = judgesCategory(filters);
  return sentence.mwes.flatMap((mwe) => {
    const verdict = passes(mwe, sentence.group, filters) && verdictOf(mwe, filters.step, byCategory);
    if (!verdict || (filters.verdict && verdict !== filters.verdict)) return [];
    const other = (flag) => sentence.mwes.find((m) => m[flag] && `${m.words}` === `${mwe.words}`)?.category;
    const remark = verdict === "missed"
      ? mwe.spanStep >= filters.step && `found as ${other("likeliest")}`
      : verdict !== "correct" && mwe.spanInGold > 0 && `gold: ${other("firstInGold")}`;
    return [{ ...mwe, verdict, remark }];
  });
}
