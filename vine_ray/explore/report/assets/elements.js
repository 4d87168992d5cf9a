// Elements, numbers and colours. Corpus text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const FORMATS = [0, 1].map((digits) =>
  new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }));
const number = (value, decimals = 0) => FORMATS[decimals].format(value);
const percent = (share) => (100 * share).toFixed(1);
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const probabilityAt = (step) => (step / data.steps).toFixed(2);
const sum = (values) => values.reduce((total, value) => total + value, 0);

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

// A colour depends on the category's name alone, so that it is the same in every report.
// PARSEME's categories have a hue and a tone each. Any other gets a third tone, and a hashed hue.
const COLOURS = new Map(Object.entries({
  "lvc.full": [258, "bright"], "lvc.cause": [225, "deep"], vid: [38, "bright"], irv: [322, "bright"],
  "vpc.full": [148, "bright"], "vpc.semi": [135, "deep"], iav: [95, "bright"], mvc: [15, "deep"],
  nid: [200, "bright"], adjid: [358, "bright"], advid: [292, "bright"], adpid: [62, "deep"],
  conjid: [272, "deep"], detid: [178, "deep"], intjid: [335, "deep"], pronid: [100, "deep"],
  "ivpc.full": [148, "bright"], "ivpc.semi": [135, "deep"],
}));

function colourOf(category) {
  const name = category.toLowerCase();
  const mix = (hash, letter) => Math.imul(hash ^ letter.codePointAt(0), 16777619);
  const hash = Math.imul([...name].reduce(mix, 2166136261), 2654435761) >>> 0;
  return COLOURS.get(name) ?? [Math.floor((360 * hash) / 2 ** 32), "soft"];
}

function hued(node, category) {
  if (category === undefined) return node;
  const [hue, tone] = colourOf(category);
  node.dataset.tone = tone;
  return styled(node, "--hue", hue);
}

// A button that is on or off. Its key finds it again when its list has been redrawn.
function toggle(key, pressed, action, ...children) {
  const button = html("button", { type: "button", "aria-pressed": pressed, "data-key": key }, ...children);
  button.addEventListener("click", action);
  return button;
}

// The buttons of a list are one tab stop, with arrow keys inside. A redraw keeps the focus.
function refill(list, children) {
  const focused = list.contains(document.activeElement) && document.activeElement.dataset.key;
  list.replaceChildren(...children);
  const buttons = [...list.querySelectorAll("button")];
  const enter = (chosen) => buttons.forEach((button) => (button.tabIndex = button === chosen ? 0 : -1));
  const current = buttons.find((button) => button.dataset.key === focused)
    ?? list.querySelector("[aria-pressed=true]") ?? buttons[0];
  enter(current);
  if (focused) current?.focus({ preventScroll: true });
  list.onkeydown = (event) => {
    const at = buttons.indexOf(event.target);
    const moves = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1 };
    const next = buttons[{ ...moves, Home: 0, End: buttons.length - 1 }[event.key]];
    if (!next || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    enter(next);
    next.focus();
  };
}
