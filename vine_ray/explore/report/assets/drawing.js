// Sentences, trees and the curve. Corpus text only ever becomes text nodes.

const HUES = [255, 150, 40, 320, 200, 90, 10, 290, 120, 225];
const hues = new Map();

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function styled(node, name, value) {
  node.style.setProperty(name, value);
  return node;
}

function hued(node, category) {
  if (category === undefined) return node;
  if (!hues.has(category)) {
    hues.set(category, HUES[hues.size % HUES.length] + 14 * Math.floor(hues.size / HUES.length));
  }
  node.dataset.hued = "";
  return styled(node, "--hue", hues.get(category));
}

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

// Stretches of text in which each MWE has one role: "member", "gap" or none.
function stretches(sentence, mwes) {
  const found = [];
  function add(text, left, right) {
    const roles = mwes.map(({ words }) => {
      if (left < words[0] || right > words.at(-1)) return "";
      return words.includes(left) && words.includes(right) ? "member" : "gap";
    });
    if (found.at(-1)?.roles.join() === roles.join()) found.at(-1).text += text;
    else found.push({ text, roles });
  }
  sentence.forms.forEach((form, word) => {
    if (word > 0 && !sentence.noSpaceAfter.includes(word - 1)) add(" ", word - 1, word);
    add(form, word, word);
  });
  return found;
}

function markedText(sentence, mwes) {
  const lanes = stack(mwes.map(({ words }) => [words[0], words.at(-1) + 1]));
  const pieces = stretches(sentence, mwes).map(({ text, roles }) => {
    const owner = mwes[roles.indexOf("member")];
    let node = owner ? hued(html("mark", {}, text), owner.category) : text;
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

// Points are [threshold, precision, recall].
function curve(points, current) {
  const x = (recall) => 40 + 262 * recall;
  const y = (precision) => 160 - 150 * precision;
  const grid = [0, 0.25, 0.5, 0.75, 1].flatMap((tick) => [
    svg("line", { x1: x(0), x2: x(1), y1: y(tick), y2: y(tick) }),
    svg("line", { x1: x(tick), x2: x(tick), y1: y(0), y2: y(1) }),
    svg("text", { x: x(tick), y: y(0) + 14 }, 100 * tick),
    svg("text", { x: x(0) - 13, y: y(tick) + 4 }, 100 * tick),
  ]);
  return svg("svg", { viewBox: "0 0 316 192", role: "img", "aria-label": "Precision-recall curve" },
    ...grid,
    svg("text", { x: x(0.5), y: 189 }, "recall"),
    svg("text", { transform: `translate(9 ${y(0.5)}) rotate(-90)` }, "precision"),
    svg("polyline", { points: points.map(([, p, r]) => `${x(r)},${y(p)}`).join(" ") }),
    current && svg("circle", { cx: x(current[2]), cy: y(current[1]), r: 4.5 }));
}
