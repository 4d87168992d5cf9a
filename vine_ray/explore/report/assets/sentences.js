// A sentence with its MWEs marked, and its tree.

// The lowest level for each [from, to] at which it overlaps no other. Short ones go lowest.
function stack(spans) {
  const levels = [];
  const order = [...spans.keys()].sort((a, b) => spans[a][1] - spans[a][0] - spans[b][1] + spans[b][0]);
  for (const index of order) {
    const [from, to] = spans[index];
    const overlaps = (other) => spans[other][0] < to && from < spans[other][1];
    levels[index] = 1 + Math.max(-1, ...[...spans.keys()].filter(overlaps).map((i) => levels[i] ?? -1));
  }
  return levels;
}

// The sentence as it was written: one token, such as French "au", may hold several words.
function tokensOf({ forms, contractions }) {
  const tokens = [];
  for (let first = 0; first < forms.length; first = tokens.at(-1).last + 1) {
    const [, last, text] = contractions.find(([start]) => start === first) ?? [first, first, forms[first]];
    const words = forms.slice(first, last + 1);
    // Where the words can be seen in the token, as in "don't", each is marked by itself.
    if (words.join("") !== text) tokens.push({ first, last, text });
    else tokens.push(...words.map((word, at) => ({ first: first + at, last: first + at, text: word })));
  }
  return tokens;
}

// Stretches of text in which each MWE has one role: "member", "gap" or none.
function stretches(sentence, mwes, hits) {
  const holds = (token, words) => words.some((word) => token.first <= word && word <= token.last);
  const found = [];
  function add(text, left, right) {
    const roles = mwes.map(({ words }) => {
      if (left.last < words[0] || right.first > words.at(-1)) return "";
      return holds(left, words) && holds(right, words) ? "member" : "gap";
    });
    const hit = holds(left, hits) && holds(right, hits);
    const last = found.at(-1);
    if (last?.roles.join() === roles.join() && last.hit === hit) last.text += text;
    else found.push({ text, roles, hit });
  }
  tokensOf(sentence).forEach((token, index, tokens) => {
    if (index > 0 && !sentence.noSpaceAfter.includes(token.first - 1)) add(" ", tokens[index - 1], token);
    add(token.text, token, token);
  });
  return found;
}

// Hits are the words that the word filter matched.
function markedText(sentence, mwes, hits) {
  const lanes = stack(mwes.map(({ words }) => [words[0], words.at(-1) + 1]));
  const pieces = stretches(sentence, mwes, hits).map(({ text, roles, hit }) => {
    const owner = mwes[roles.indexOf("member")];
    let node = hit ? html("strong", { class: "hit" }, text) : text;
    if (owner) node = hued(html("mark", {}, node), owner.category);
    roles.forEach((role, index) => {
      if (!role) return;
      const line = hued(html("span", { class: role }, node), mwes[index].category);
      node = styled(line, "--lane", lanes[index]);
    });
    return node;
  });
  const [before, after] = sentence.cut;
  const attributes = { class: "text", lang: "", dir: sentence.rtl ? "rtl" : "ltr" };
  const text = html("p", attributes, before && "… ", ...pieces, after && " …");
  return styled(text, "--lanes", Math.max(...lanes));
}

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = font;
  return ruler.measureText(text).width;
}

function tree(sentence, mwes) {
  const { forms, tags, heads, relations, rtl } = sentence;
  const small = "11px system-ui, sans-serif";
  const widths = forms.map((form, word) => 22 + Math.max(
    textWidth(form, '16px Georgia, "Noto Serif", serif'),
    textWidth(tags[word], small),
    textWidth(relations[word], small) + 10,
  ));
  let width = 0;
  let centres = widths.map((each) => (width += each) - each / 2);
  if (rtl) centres = centres.map((x) => width - x);

  const attached = (word) => heads[word] !== null && heads[word] >= 0 && heads[word] !== word;
  const levels = stack(heads.map((head, word) =>
    attached(word) ? [Math.min(head, word), Math.max(head, word)] : [-1, -1]));
  const base = 22 * Math.max(...levels) + 56;
  const joining = (...words) => mwes.find((mwe) => words.every((w) => mwe.words.includes(w)))?.category;

  const parts = forms.flatMap((form, word) => {
    const x = centres[word];
    const label = [
      hued(svg("text", { class: "form", x, y: base + 18 }, form), joining(word)),
      svg("text", { x, y: base + 34 }, tags[word]),
    ];
    if (!attached(word) && heads[word] !== -1) return label;
    const side = attached(word) ? Math.sign(x - centres[heads[word]]) : 0;
    const from = side ? centres[heads[word]] + 6 * side : x;
    const top = side ? base - 22 * (levels[word] + 1) : 12;
    const turn = 7 * side;
    const across = `M${from} ${base}V${top + 7}q0 -7 ${turn} -7H${x - turn}q${turn} 0 ${turn} 7`;
    const arc = svg("g", { class: "arc" },
      svg("path", { d: `${side ? across : `M${x} ${top}`}V${base - 4}` }),
      svg("path", { class: "arrow", d: `M${x} ${base + 1}l-3.5 -7h7z` }),
      svg("text", { class: "relation", x: (from + x) / 2, y: top + 3.5 }, relations[word]));
    return [hued(arc, joining(word, heads[word])), ...label];
  });
  const picture = svg("svg", { width, height: base + 42, role: "img", "aria-label": "Dependency tree" }, ...parts);
  return html("div", { class: "tree", dir: rtl ? "rtl" : "ltr" }, picture);
}

function mweLabel({ category, type, probability, verdict, remark }) {
  const words = verdict === "mislabelled" ? "wrong category" : verdict;
  return hued(html("span", { class: "mwe" },
    html("b", {}, category),
    html("bdi", {}, type.name),
    probability !== null && html("span", { class: "probability" }, probability.toFixed(2)),
    data.scores && html("span", { class: `verdict ${verdict}` }, words, remark && ` (${remark})`)), category);
}

function scrollToMwe(frame) {
  const word = frame.querySelector(".form[data-tone]").getBoundingClientRect();
  const view = frame.getBoundingClientRect();
  frame.scrollLeft += word.x - view.x - view.width / 2;
}

function sentenceItem({ sentence, mwes, hits }) {
  const button = html("button", { class: "show-tree", type: "button", "aria-expanded": false }, "tree");
  const place = html("span", { class: "place", title: sentence.id }, html("bdi", {}, sentence.id));
  const group = data.groups && html("bdi", { class: "note" }, data.groups.names[sentence.group]);
  const item = html("li", { class: "sentence" },
    markedText(sentence, mwes, hits),
    html("div", { class: "about" }, ...mwes.map(mweLabel), html("span", { class: "where" }, group, place, button)));
  button.addEventListener("click", () => {
    const open = item.querySelector(".tree");
    if (open) open.remove();
    else scrollToMwe(item.appendChild(tree(sentence, mwes)));
    button.setAttribute("aria-expanded", !open);
  });
  return item;
}
