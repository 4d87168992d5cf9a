// The filters, and what they show.

const PAGE = 50;
const TYPES = 20;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const state = { categories: new Set(), type: null, limit: PAGE };
const number = (count) => count.toLocaleString("en");
const percent = (share) => (100 * share).toFixed(1);
const threshold = () => Number(byId("probability").value);
const inCategories = ({ category }) => !state.categories.size || state.categories.has(category);

// Under the threshold a prediction is gone, and so a correct one becomes a miss.
function visibleMwes(sentence) {
  const verdict = byId("verdict")?.value;
  return sentence.mwes
    .flatMap((mwe) => {
      if (mwe.probability === null || mwe.probability >= threshold()) return [mwe];
      return mwe.verdict === "correct" ? [{ ...mwe, verdict: "missed", category: mwe.goldCategory }] : [];
    })
    .filter((mwe) => inCategories(mwe) && (!verdict || mwe.verdict === verdict))
    .filter((mwe) => !state.type || mwe.type === state.type.type)
    .sort((a, b) => a.words[0] - b.words[0]);
}

function mweLabel({ category, goldCategory, lemmas, probability, verdict }) {
  const relabelled = goldCategory && goldCategory !== category ? ` (gold: ${goldCategory})` : "";
  return hued(html("span", { class: "mwe" },
    html("b", {}, category),
    html("bdi", {}, lemmas),
    probability !== null && html("span", { class: "probability" }, probability.toFixed(2)),
    verdict && html("span", { class: `verdict ${verdict}` }, verdict + relabelled)), category);
}

function scrollToMwe(frame) {
  const word = frame.querySelector(".form[data-hued]").getBoundingClientRect();
  const view = frame.getBoundingClientRect();
  frame.scrollLeft += word.x - view.x - view.width / 2;
}

function sentenceItem({ sentence, mwes }) {
  const toggle = html("button", { class: "show-tree", type: "button", "aria-expanded": false }, "tree");
  const place = html("bdi", { class: "place" }, sentence.id);
  const item = html("li", { class: "sentence" },
    markedText(sentence, mwes),
    html("div", { class: "about" }, ...mwes.map(mweLabel), place, toggle));
  toggle.addEventListener("click", () => {
    const open = item.querySelector(".tree");
    if (open) open.remove();
    else scrollToMwe(item.appendChild(tree(sentence, mwes)));
    toggle.setAttribute("aria-expanded", !open);
  });
  return item;
}

function drawSentences() {
  const terms = byId("query").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = data.sentences
    .map((sentence) => ({ sentence, mwes: visibleMwes(sentence) }))
    .filter(({ sentence, mwes }) => {
      const text = [...sentence.forms, ...mwes.map((mwe) => mwe.lemmas)].join(" ").toLowerCase();
      return mwes.length && terms.every((term) => text.includes(term));
    });
  const list = byId("sentences");
  list.append(...found.slice(list.children.length, state.limit).map(sentenceItem));
  byId("shown").textContent = `${number(found.length)} of ${number(data.sentences.length)}`;
  byId("more").hidden = found.length <= state.limit;
}

function drawTypes() {
  const types = data.types.filter(inCategories).slice(0, TYPES);
  byId("types").replaceChildren(...types.map((type) => {
    const attributes = { type: "button", title: type.variants.join("\n"), "aria-pressed": type === state.type };
    const button = html("button", attributes,
      html("bdi", {}, type.lemmas),
      type.isNew && html("small", {}, "not in training"),
      html("b", {}, type.category),
      html("span", { class: "count" }, number(type.frequency)));
    button.addEventListener("click", () => chooseType(type === state.type ? null : type));
    styled(button, "--share", `${percent(type.frequency / types[0].frequency)}%`);
    return html("li", {}, hued(button, type.category));
  }));
  byId("clear-type").hidden = !state.type;
  byId("clear-type").replaceChildren(html("bdi", {}, state.type?.lemmas), " ×");
}

function drawCurve() {
  if (!data.curve) return;
  if (!data.curve.length) {
    byId("at-threshold").textContent = "A precision-recall curve needs probabilities, which only Parquet output keeps.";
    return;
  }
  const current = data.curve.findLast(([least]) => least >= threshold());
  byId("curve").replaceChildren(curve(data.curve, current));
  byId("at-threshold").textContent = current
    ? `From probability ${current[0].toFixed(2)} up: precision ${percent(current[1])}, recall ${percent(current[2])}.`
    : "No MWE is that probable.";
}

function draw() {
  state.limit = PAGE;
  byId("threshold").value = threshold().toFixed(2);
  byId("sentences").replaceChildren();
  drawSentences();
  drawTypes();
  drawCurve();
}

function chooseType(type) {
  state.type = type;
  draw();
}

const predicted = new Map(data.categories.map(({ name, count }) => [name, count]));
const shownMwes = data.sentences.flatMap((sentence) => sentence.mwes);
for (const name of new Set([...predicted.keys(), ...shownMwes.map((mwe) => mwe.category)])) {
  const count = predicted.has(name) && html("small", {}, number(predicted.get(name)));
  const button = html("button", { type: "button", "aria-pressed": false }, html("bdi", {}, name), count);
  button.addEventListener("click", () => {
    if (!state.categories.delete(name)) state.categories.add(name);
    button.setAttribute("aria-pressed", state.categories.has(name));
    chooseType(null);
  });
  byId("categories").append(hued(button, name));
}
byId("probability-filter").hidden = shownMwes.every((mwe) => mwe.probability === null);
byId("filters").addEventListener("input", draw);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("clear-type").addEventListener("click", () => chooseType(null));
byId("more").addEventListener("click", () => {
  state.limit += PAGE;
  drawSentences();
});
draw();
