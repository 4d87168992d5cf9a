// The precision-recall curve, and the plot of a rate over a field such as the year.

function curve(scores, current) {
  const x = (recall) => 40 + 262 * recall;
  const y = (precision) => 160 - 150 * precision;
  const grid = [0, 0.25, 0.5, 0.75, 1].flatMap((tick) => [
    svg("line", { x1: x(0), x2: x(1), y1: y(tick), y2: y(tick) }),
    svg("line", { x1: x(tick), x2: x(tick), y1: y(0), y2: y(1) }),
    svg("text", { x: x(tick), y: y(0) + 14 }, 100 * tick),
    svg("text", { x: x(0) - 13, y: y(tick) + 4 }, 100 * tick),
  ]);
  const points = new Set(scores.filter((s) => s.predicted).map((s) => `${x(s.recall)},${y(s.precision)}`));
  return svg("svg", { viewBox: "0 0 316 192", role: "img", "aria-label": "Precision-recall curve" },
    ...grid,
    svg("text", { x: x(0.5), y: 189 }, "recall"),
    svg("text", { transform: `translate(9 ${y(0.5)}) rotate(-90)` }, "precision"),
    svg("polyline", { points: [...points].join(" ") }),
    current.predicted > 0 && svg("circle", { cx: x(current.recall), cy: y(current.precision), r: 4.5 }));
}

// Round values from 0 to at least `top`.
function ticksUpTo(top) {
  const unit = 10 ** Math.floor(Math.log10(top / 4));
  const gap = unit * [1, 2, 5, 10].find((factor) => 4 * factor * unit >= top);
  return Array.from({ length: Math.ceil(top / gap) + 1 }, (_, index) => index * gap);
}

// The 95% score interval of a Poisson count.
function interval(count) {
  const margin = 1.96 * Math.sqrt(count + 0.96);
  return [Math.max(count + 1.92 - margin, 0), count + 1.92 + margin];
}

// Groups come in the order of their `position` on the axis.
function plot(groups, width, chosen, choose) {
  const perMillion = (group, count) => (1e6 * count) / group.words;
  const bounds = groups.map((group) => interval(group.count).map((count) => perMillion(group, count)));
  // A tiny group has a huge interval, which is cut off so as not to flatten the rest.
  const highest = Math.max(...groups.map((group) => group.rate));
  const ticks = ticksUpTo(Math.min(Math.max(...bounds.flat()), 1.5 * highest) || 1);
  const [first, last] = [groups[0].position, groups.at(-1).position];
  const x = (group) => 76 + ((width - 110) * (group.position - first)) / (last - first);
  const y = (rate) => 176 - 150 * Math.min(rate / ticks.at(-1), 1);
  const grid = ticks.flatMap((tick) => [
    svg("line", { x1: 58, x2: width - 14, y1: y(tick), y2: y(tick) }),
    svg("text", { class: "tick", x: 52, y: y(tick) + 4 }, tick.toLocaleString("en")),
  ]);
  let free = 0;
  const names = groups.map((group) => {
    const half = textWidth(group.name, "11px system-ui, sans-serif") / 2 + 7;
    if (x(group) - half < free) return null;
    free = x(group) + half;
    return svg("text", { x: x(group), y: 194 }, group.name);
  });
  const points = groups.map((group, index) => {
    const point = svg("g", { class: group.index === chosen ? "point chosen" : "point" },
      svg("title", {}, `${group.name}: ${number(group.rate, 1)} per million words (${number(group.count)})`),
      svg("path", { d: `M${x(group)} ${y(bounds[index][0])}V${y(bounds[index][1])}` }),
      svg("circle", { cx: x(group), cy: y(group.rate), r: groups.length > width / 12 ? 2 : 4 }));
    point.addEventListener("click", () => choose(group.index));
    return point;
  });
  const label = `MWEs per million words by ${data.groups.field}`;
  return svg("svg", { viewBox: `0 0 ${width} 202`, role: "img", "aria-label": label },
    ...grid, ...names,
    svg("text", { class: "unit", x: 0, y: 11 }, "per million words, with 95% intervals"),
    svg("polyline", { points: groups.map((group) => `${x(group)},${y(group.rate)}`).join(" ") }),
    ...points);
}
