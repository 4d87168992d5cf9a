// The panels, which are drawn again whenever a filter changes.

const FIRST_LIMITS = { sentences: 50, types: 15, groups: 6 };
const TYPICAL = 6;
const limits = { ...FIRST_LIMITS };
let filters = filtersFrom(location.hash.slice(1));

function change(changes) {
  filters = { ...filters, ...changes };
  remember(filters);
  draw();
}

const chooseType = (type) => change({ type: type === filters.type ? null : type });
const chooseGroup = (group) => change({ group: group === filters.group ? null : group });
const narrowsMwes = ({ categories, query, type, group }) =>
  categories.length > 0 || matching(query).phrase !== null || type !== null || group !== null;

function drawFilters() {
  const { categories, verdict, step, query, type, group } = filters;
  byId("probability").value = byId("threshold").value = probabilityAt(step);
  if (byId("query").value !== query) byId("query").value = query;
  if (data.scores) byId("verdict").value = verdict;
  const counts = totals(countedCells({ ...filters, categories: data.categories }), "category");
  refill(byId("categories"), data.categories.map((name) => {
    const chosen = categories.includes(name);
    const others = categories.filter((other) => other !== name);
    const choose = () => change({ categories: chosen ? others : [...others, name], type: null });
    const count = html("small", {}, number(counts.get(name) ?? 0));
    return hued(toggle(name, chosen, choose, html("bdi", {}, name), count), name);
  }));
  for (const [id, name] of [["clear-type", type?.name], ["clear-group", data.groups?.names[group]]]) {
    byId(id).hidden = name === undefined;
    byId(id).firstElementChild.textContent = name;
  }
  byId("clear").disabled = !addressOf(filters);
}

function drawFigures() {
  const counts = totals(countedCells(filters), "type");
  const mwes = sum([...counts.values()]);
  const listed = [...counts.keys()].filter((type) => !type.isRest).length;
  const isFiltered = addressOf(filters) !== "";
  const kind = { mislabelled: "in a wrong category" }[filters.verdict] ?? filters.verdict;
  const atLeast = (isShort) => (isShort ? "≥ " : "");
  byId("word-count").textContent = number(data.groups?.words[filters.group] ?? data.words);
  const isWhole = matching(filters.query).isWhole;
  byId("mwe-count").textContent = atLeast(!isWhole) + number(mwes);
  byId("mwe-kind").textContent = `MWEs ${kind || (data.scores ? "found" : "")}`.trim();
  const isExact = listed === counts.size && isWhole;
  byId("type-count").textContent =
    isExact || isFiltered ? atLeast(!isExact) + number(listed) : number(data.typeCount);
}

// Sentences in which an MWE matches the word filter come first, then those with the words elsewhere.
function chosenSentences() {
  const { phrase } = matching(filters.query);
  const [marked, unmarked] = [[], []];
  for (const sentence of data.sentences) {
    const mwes = judgedMwes(sentence, filters);
    if (!mwes.length) continue;
    const matches = mwes.map((mwe) => (phrase ? matchOfMwe(phrase, wordsOf(sentence), mwe) : []));
    const fitting = mwes.filter((_, index) => matches[index]);
    const hits = fitting.length ? matches.filter(Boolean).flat() : linkedMatches(phrase, wordsOf(sentence), sentence.heads);
    if (fitting.length) marked.push({ sentence, mwes: fitting, hits });
    else if (hits.length) unmarked.push({ sentence, mwes, hits });
  }
  return [marked, unmarked];
}

function drawSentences() {
  const [marked, unmarked] = chosenSentences();
  const mwes = marked.flatMap((each) => each.mwes);
  const missed = mwes.filter(({ verdict }) => verdict === "missed").length;
  const held = missed && missed < mwes.length
    ? `${plural(mwes.length - missed, "MWE")} found and ${number(missed)} missed`
    : plural(mwes.length, "MWE");
  const parts = [
    (marked.length > 0 || !unmarked.length) && `${plural(marked.length, "sentence")} with ${held}`,
    unmarked.length > 0 && `${plural(unmarked.length, "sentence")} with these words, but not as an MWE`,
  ];
  byId("shown").textContent = parts.filter(Boolean).join(", then ");
  const all = [...marked, ...unmarked];
  const list = byId("sentences");
  list.append(...all.slice(list.children.length, limits.sentences).map(sentenceItem));
  byId("more-sentences").hidden = all.length <= limits.sentences;
}

function typeButton(key, type, about, ...details) {
  const button = toggle(key, type === filters.type, () => chooseType(type), html("bdi", {}, type.name), ...details);
  button.title = about;
  return hued(button, type.category);
}

function drawTypes() {
  const counts = [...totals(countedCells({ ...filters, type: null }), "type")]
    .filter(([type]) => !type.isRest)
    .sort(([one, count], [other, otherCount]) => otherCount - count || one.name.localeCompare(other.name));
  refill(byId("types"), counts.slice(0, limits.types).map(([type, count]) => {
    const button = typeButton(typeKey(type), type, type.variants.join("\n"),
      type.isNew && html("small", {}, "not in training"),
      html("b", {}, type.category),
      html("span", { class: "count" }, number(count)));
    return html("li", {}, styled(button, "--share", `${percent(count / counts[0][1])}%`));
  }));
  byId("more-types").hidden = counts.length <= limits.types;
}

function drawScores() {
  if (!data.scores) return;
  const scores = scoresBySteps(filters);
  const now = scores[filters.step];
  byId("f1").textContent = percent(now.f1);
  byId("curve").replaceChildren(data.hasProbabilities ? curve(scores, now) : "");
  const which = narrowsMwes(filters) ? "The chosen MWEs" : "All MWEs";
  const from = filters.step ? ` from probability ${probabilityAt(filters.step)} up` : "";
  byId("at-threshold").textContent = `${which}${from}: `
    + `precision ${percent(now.precision)} (${number(now.correct)} of ${number(now.predicted)}), `
    + `recall ${percent(now.recall)} (${number(now.correct)} of ${number(now.gold)}).`;
  const row = ({ name, gold, correct, predicted }) => {
    const { precision, recall, f1 } = score(correct[filters.step], predicted[filters.step], gold);
    const values = [number(gold), number(predicted[filters.step]), ...[precision, recall, f1].map(percent)];
    return html("tr", {}, html("th", { scope: "row" }, html("bdi", {}, name)), ...values.map((v) => html("td", {}, v)));
  };
  const table = byId("scores");
  table.replaceChildren(table.caption, table.tHead, ...data.scores.map((rows) => html("tbody", {}, ...rows.map(row))));
}

function groupItem({ index, name, words, count, rate }, highest, typical) {
  const heading = toggle(`${index}`, index === filters.group, () => chooseGroup(index),
    html("span", {}, html("bdi", {}, name), html("small", {}, `${number(count)} in ${plural(words, "word")}`)),
    html("span", { class: "count" }, number(rate, 1)));
  heading.className = "bar";
  const types = typical.slice(0, TYPICAL).map(({ type, count: uses, logLikelihood, logRatio }) => {
    const about = `${type.category}, ${number(uses)} times: `
      + `log-likelihood ${number(logLikelihood, 1)}, log ratio ${number(logRatio, 1)}`;
    return typeButton(`${index} ${typeKey(type)}`, type, about, html("small", {}, number(uses)));
  });
  return html("li", {},
    styled(heading, "--share", `${percent(rate / (highest || 1))}%`),
    html("div", { class: "typical" }, ...types, !types.length && html("span", { class: "note" }, "No type stands out.")));
}

function drawGroups() {
  if (!data.groups) return;
  const { names, words, positions } = data.groups;
  const counts = totals(countedCells({ ...filters, group: null }), "group");
  const groups = names.map((name, index) => {
    const count = counts.get(index) ?? 0;
    return { index, name, count, words: words[index], rate: (1e6 * count) / words[index], position: positions[index] };
  });
  const placed = groups.filter(({ position }) => position !== null);
  const width = byId("plot").clientWidth || 320;
  byId("plot").replaceChildren(placed.length ? plot(placed, width, filters.group, chooseGroup) : "");
  byId("rate-of").textContent = filters.type?.name ?? (addressOf({ ...filters, group: null }) ? "the chosen MWEs" : "all MWEs");
  const typical = typicalTypes(filters);
  const highest = Math.max(...groups.map(({ rate }) => rate));
  const listed = groups.filter(({ index }) => index < limits.groups || index === filters.group);
  refill(byId("groups"), listed.map((group) => groupItem(group, highest, typical[group.index])));
  byId("more-groups").hidden = groups.length <= listed.length;
}

function draw() {
  limits.sentences = FIRST_LIMITS.sentences;
  byId("sentences").replaceChildren();
  for (const panel of [drawFilters, drawFigures, drawTypes, drawScores, drawGroups, drawSentences]) panel();
}

const on = (id, event, action) => byId(id)?.addEventListener(event, action);
on("probability", "input", ({ target }) => change({ step: Math.round(target.value * data.steps) }));
on("verdict", "input", ({ target }) => change({ verdict: target.value }));
on("query", "input", ({ target }) => change({ query: target.value }));
on("filters", "submit", (event) => event.preventDefault());
on("skip", "click", () => byId("sentences-title").focus());
on("groups-panel", "toggle", drawGroups);
for (const [id, changes] of Object.entries({ clear: filtersFrom(""), "clear-type": { type: null }, "clear-group": { group: null } })) {
  on(id, "click", () => {
    change(changes);
    byId("filters").focus({ preventScroll: true });
  });
}
for (const [name, drawList] of Object.entries({ sentences: drawSentences, types: drawTypes, groups: drawGroups })) {
  on(`more-${name}`, "click", () => {
    const shown = byId(name).children.length;
    limits[name] += Math.max(FIRST_LIMITS[name], 25);
    drawList();
    byId(name).children[shown]?.querySelector("button").focus({ preventScroll: true });
  });
}
addEventListener("hashchange", () => change(filtersFrom(location.hash.slice(1))));
addEventListener("resize", drawGroups);

// In one column the panels start folded, so that they and the sentences are all near the top.
if (getComputedStyle(document.querySelector("main")).display !== "grid") {
  for (const panel of document.querySelectorAll("details")) panel.open = false;
}
draw();
