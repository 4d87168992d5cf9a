// What the reader has chosen. It is kept in the address, so that it survives a reload.

const VERDICTS = data.scores ? ["missed", "spurious", "mislabelled", "correct"] : [];
const typeKey = (type) => `${type.category}:${type.name}`;

// Values that this report does not have are ignored.
function filtersFrom(address) {
  const given = new URLSearchParams(address);
  const step = Math.round(Number(given.get("probability")) * data.steps);
  const group = data.groups?.names.indexOf(given.get("group")) ?? -1;
  return {
    categories: given.getAll("category").filter((name) => data.categories.includes(name)),
    verdict: VERDICTS.find((verdict) => verdict === given.get("show")) ?? "",
    step: data.hasProbabilities && step > 0 ? Math.min(step, data.steps) : 0,
    query: given.get("words") ?? "",
    type: data.types.find((type) => typeKey(type) === given.get("type")) ?? null,
    group: group < 0 ? null : group,
  };
}

function addressOf({ categories, verdict, step, query, type, group }) {
  const pairs = [
    ...categories.map((name) => ["category", name]),
    ["show", verdict],
    ["probability", step && probabilityAt(step)],
    ["words", query],
    ["type", type && typeKey(type)],
    ["group", data.groups?.names[group]],
  ];
  return new URLSearchParams(pairs.filter(([, value]) => value)).toString();
}

function remember(filters) {
  try {
    history.replaceState(null, "", `#${addressOf(filters)}`);
  } catch {
    // A page in a notebook's frame has no address of its own.
  }
}
