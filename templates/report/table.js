// The table of scenarios, its filters, and moving from one scenario to the next.

const PAGE = 50; // rows at a time, so that a long suite opens as fast as a short one
const LINK = "#scenario=";
const dialog = byId("scenario");
let matching = [];
let opened = null;
let sortedBy = null; // a column of scores, lowest first; or null for worst first

const judgementsOf = (scenario) => scenario.trials.flatMap((trial) => trial.judgements);
const decisionsOn = (scenario) =>
  scenario.trials.flatMap((trial) =>
    trial.judgements.filter((_, position) => decisions.get(keyOf(scenario, trial, position))?.decision),
  ).length;
const gatesOf = (scenario) => new Set(judgementsOf(scenario).filter(didNotPass).map(({ evaluator }) => shortName(evaluator)));

function searchable(scenario) {
  const turns = scenario.trials.flatMap((trial) => trial.turns);
  return (scenario.searchable ??= present([
    scenario.id,
    labelsOf(scenario),
    scenario.fellShort,
    turns.map((turn) => [turn.prompt, turn.reply, turn.calls.map((call) => [call.name, call.arguments, call.result])]),
    judgementsOf(scenario).map((judgement) => [judgement.why, judgement.evidence?.map(({ quote }) => quote)]),
  ]).join("\n").toLowerCase());
}

// A menu of the values that `valuesOf` finds among the scenarios. Returns whether a scenario has the chosen one.
function filterMenu(id, any, valuesOf, fixed) {
  const counts = new Map();
  for (const scenario of fixed ? [] : scenarios) {
    for (const value of valuesOf(scenario)) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const values = fixed ?? [...counts.keys()].sort();
  const menu = byId(id);
  menu.add(new Option(any, ""));
  for (const value of values) menu.add(new Option(fixed ? value : `${value} (${counts.get(value)})`, value));
  menu.hidden = !values.length;
  menu.onchange = filter;
  return (scenario) => !menu.value || [...valuesOf(scenario)].includes(menu.value);
}

const menus = [
  filterMenu("filter-status", "Any status", (scenario) => [scenario.status]),
  filterMenu("filter-gate", "Any shortfall", gatesOf),
  filterMenu("filter-label", "Any label", labelsOf),
  filterMenu("filter-review", "Reviewed or not", (scenario) => [decisionsOn(scenario) ? "reviewed" : "not reviewed"], [
    "not reviewed",
    "reviewed",
  ]),
];
const filters = [...document.querySelectorAll("[role=search] > *")];
const rows = byId("table").tBodies[0];

function filter() {
  const words = present(byId("search").value.toLowerCase().split(/\s+/));
  matching = scenarios.filter(
    (scenario) => menus.every((has) => has(scenario)) && words.every((word) => searchable(scenario).includes(word)),
  );
  const score = (scenario) => scenario.scores[sortedBy]?.value ?? 2; // what has no score goes last
  if (sortedBy !== null) matching.sort((a, b) => score(a) - score(b));
  byId("clear").hidden = !filters.some((field) => field.value);
  rows.replaceChildren();
  showRows(PAGE);
}

function showRows(count) {
  for (const scenario of matching.slice(rows.children.length, count)) rows.append(rowView(scenario));
  const visible = rows.children.length;
  const total = counted(scenarios.length, "scenario");
  const matched = matching.length < scenarios.length ? `${matching.length.toLocaleString("en")} of ${total}` : total;
  byId("count").textContent = visible < matching.length ? `${matched}; the first ${visible} are shown` : matched;
  byId("more").hidden = visible === matching.length;
}

function rowView(scenario) {
  const scores = scenario.scores.map((score, column) => {
    const before = scenario.before?.[column];
    const moved = before?.value !== undefined && before.text !== score?.text;
    return element("td.number", scoreText(score), moved && element("small", `was ${before.text}`));
  });
  const prompt = scenario.trials[0]?.turns[0]?.prompt;
  const reviewed = decisionsOn(scenario);
  return element(
    "tr",
    { onclick: () => openScenario(scenario) },
    element("td", badge(scenario.status)),
    element(
      "th",
      { scope: "row" },
      element("button.link", { "aria-haspopup": "dialog" }, scenario.id),
      chips(scenario),
      reviewed > 0 && element("span.chip.reviewed", counted(reviewed, "decision")),
      prompt !== scenario.id && element("small.clipped", prompt?.slice(0, 200)),
    ),
    element("td.shortfall", scenario.fellShort?.slice(0, 3).join(", "), scenario.fellShort?.length > 3 && ", …"),
    scores,
  );
}

function showHeadings() {
  const sortable = run.evaluators.map((name, column) => {
    const sort = () => {
      sortedBy = sortedBy === column ? null : column;
      sortable.forEach((heading, each) => heading.setAttribute("aria-sort", each === sortedBy ? "ascending" : "none"));
      filter();
    };
    const words = shortName(name).split(/(?<=[a-z])(?=[A-Z])|(?<=[._])/).map((word) => [word, element("wbr")]);
    return element("th.number", element("button.link", { onclick: sort, title: "Lowest first" }, words));
  });
  const fixed = [element("th", "Status"), element("th", "Scenario"), element("th.shortfall", "Fell short on")];
  byId("table").tHead.append(element("tr", fixed, sortable));
}

function openScenario(scenario) {
  if (!scenario) return;
  opened = scenario;
  const position = matching.indexOf(scenario);
  byId("scenario-body").replaceChildren(...present(scenarioView(scenario)));
  byId("position").textContent = `${position + 1} of ${matching.length.toLocaleString("en")}`;
  byId("previous").disabled = position === 0;
  byId("next").disabled = position === matching.length - 1;
  if (!dialog.open) dialog.showModal();
  byId("scenario-body").scrollTop = 0;
  byId("scenario-title").focus();
  history.replaceState(null, "", LINK + encodeURIComponent(scenario.id));
}

const step = (by) => openScenario(matching[matching.indexOf(opened) + by]);

function clearFilters() {
  for (const field of filters) field.value = "";
  filter();
}

function followLink() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("scenario");
  const scenario = scenarios.find(({ id }) => id === linked);
  if (scenario && !matching.includes(scenario)) clearFilters();
  openScenario(scenario);
}

function focusRow(position) {
  showRows(Math.max(rows.children.length, Math.ceil((position + 1) / PAGE) * PAGE));
  rows.children[position]?.querySelector("button").focus();
}

function redrawRows() {
  const visible = rows.children.length;
  rows.replaceChildren();
  showRows(visible);
}

// A failed gate's name, at the top of the page, leads to the scenarios that failed it.
for (const item of document.querySelectorAll("[data-gate]:not([data-status=pass])")) {
  const name = shortName(item.dataset.gate);
  const onclick = () => {
    clearFilters();
    byId("filter-gate").value = name;
    filter();
    byId("scenarios").scrollIntoView();
    byId("scenarios").focus();
  };
  if ([...byId("filter-gate").options].some(({ value }) => value === name)) {
    item.firstChild.replaceChildren(element("button.link", { onclick }, item.firstChild.textContent));
  }
}

byId("search").oninput = filter;
byId("clear").onclick = () => (clearFilters(), byId("search").focus());
byId("more").onclick = () => focusRow(rows.children.length);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => dialog.close();
dialog.onclose = () => {
  if (dialog.open) return;
  history.replaceState(null, "", location.href.split("#")[0]);
  redrawRows();
  focusRow(matching.indexOf(opened));
};
addEventListener("hashchange", followLink);
addEventListener("storage", () => (loadDecisions(), dialog.open ? openScenario(opened) : redrawRows()));
addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const by = { j: 1, k: -1 }[event.key];
  if (by && dialog.open) step(by);
  else if (by) focusRow(Math.max(0, [...rows.children].indexOf(event.target.closest("tr")) + by));
  else if (event.key === "/" && !dialog.open) byId("search").focus();
  else return;
  event.preventDefault();
});

showHeadings();
filter();
followLink();
