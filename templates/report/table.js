// The table of scenarios, with its search, filters and order.

const PAGE = 50; // rows at a time, so that a long suite opens as fast as a short one
const rows = byId("table").tBodies[0];
let matching = [];

function searchableText(scenario) {
  const textOfCall = (call) => [call.name, call.arguments, call.result, call.outcome, call.stub];
  const textOfTurn = (turn) => [
    turn.prompt,
    turn.reply,
    turn.said,
    turn.sent,
    turn.problem,
    turn.calls.map(textOfCall),
  ];
  const textOfJudgement = ({ claim, why, evidence }) => [claim, why, evidence?.map(({ quote }) => quote)];
  const textOfTrial = (trial) => [
    trial.turns.map(textOfTurn),
    trial.judgements.map(textOfJudgement),
    trial.subject,
    trial.notes,
    trial.ending,
  ];
  scenario.searchableText ??= present([
    scenario.id,
    labelsOf(scenario),
    scenario.failed,
    scenario.undecided,
    scenario.trials.map(textOfTrial),
  ])
    .join("\n")
    .toLowerCase();
  return scenario.searchableText;
}

// How many scenarios have each of the values that `valuesOf` finds, as the options of a menu.
function countedOptions(valuesOf) {
  const counts = new Map();
  for (const value of scenarios.flatMap(valuesOf)) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts.keys()].sort().map((value) => new Option(`${value} (${counts.get(value)})`, value));
}

// Fills a menu, and returns a function that tells whether a scenario has the chosen value.
function filterMenu(id, anything, valuesOf, options = countedOptions(valuesOf)) {
  const menu = byId(id);
  for (const option of [new Option(anything, ""), ...options]) menu.add(option);
  menu.hidden = !options.length;
  menu.onchange = applyFilters;
  return (scenario) => !menu.value || valuesOf(scenario).includes(menu.value);
}

// The evaluators and checks that have a judgement in this state.
const gatesThatAre = (state) => (scenario) => {
  const titles = (state === "fail" ? scenario.failed : scenario.undecided) ?? [];
  const judgements = titles.length ? judgementsOf(scenario).filter(({ title }) => titles.includes(title)) : [];
  return [...new Set(judgements.map(({ evaluator }) => shortName(evaluator)))];
};
const reviewState = (scenario) => [decisionsOn(scenario) ? "reviewed" : "not reviewed"];

const menus = [
  filterMenu("filter-status", "Any status", (scenario) => [scenario.state]),
  filterMenu("filter-change", "Changed or not", (scenario) => scenario.changes ?? []),
  filterMenu("filter-fail", "Any failure", gatesThatAre("fail")),
  filterMenu("filter-undecided", "Decided or not", gatesThatAre("undecided")),
  filterMenu("filter-label", "Any label", labelsOf),
  filterMenu("filter-review", "Reviewed or not", reviewState, [new Option("not reviewed"), new Option("reviewed")]),
];
const filterFields = [...document.querySelectorAll("#search, [id^=filter-]")];

// Each order gives a scenario a number, and the lowest comes first. The data is already worst first.
const LAST = Number.MAX_SAFE_INTEGER;
const lowestFirst = (name) => `Lowest ${shortName(name)} first`;
const orders = new Map([["Worst first", () => 0]]);
if (changedFirst.size) orders.set("Changed first", (scenario) => changedFirst.get(scenario) ?? LAST);
for (const [column, name] of run.evaluators.entries()) {
  orders.set(lowestFirst(name), (scenario) => scenario.scores[column]?.value ?? LAST);
}

function applyFilters() {
  const words = present(byId("search").value.toLowerCase().split(/\s+/));
  const hasTheWords = (scenario) => words.every((word) => searchableText(scenario).includes(word));
  const order = byId("order").value;
  const rank = orders.get(order);
  matching = scenarios.filter((scenario) => menus.every((has) => has(scenario)) && hasTheWords(scenario));
  matching.sort((a, b) => rank(a) - rank(b));
  for (const heading of document.querySelectorAll("[data-order]")) {
    heading.setAttribute("aria-sort", heading.dataset.order === order ? "ascending" : "none");
  }
  byId("clear").hidden = !filterFields.some((field) => field.value);
  rows.replaceChildren();
  showRows(PAGE);
}

function clearFilters() {
  for (const field of filterFields) field.value = "";
  applyFilters();
}

function showRows(count) {
  for (const scenario of matching.slice(rows.children.length, count)) rows.append(rowView(scenario));
  const visible = rows.children.length;
  const total = counted(scenarios.length, "scenario");
  const matched = matching.length < scenarios.length ? `${matching.length.toLocaleString("en")} of ${total}` : total;
  byId("count").textContent = visible < matching.length ? `${matched}; the first ${visible} are shown` : matched;
  byId("more").hidden = visible === matching.length;
}

function redrawRows() {
  const visible = rows.children.length;
  rows.replaceChildren();
  showRows(visible);
}

function focusRow(position) {
  showRows(Math.max(rows.children.length, Math.ceil((position + 1) / PAGE) * PAGE));
  rows.children[position]?.querySelector("button").focus();
}

// The baseline's score, with an arrow if this run's is complete and so can be said to have moved.
function movement(score, before) {
  if (before?.value === undefined || before.text === score?.text) return null;
  if (score?.value === undefined || score.coverage) return element("small", `was ${before.text}`);
  const [change, arrow] = score.value < before.value ? ["worse", "↓"] : ["better", "↑"];
  return element("small.moved", { "data-status": change }, `${arrow} from ${before.text}`);
}

function resultCell(scenario) {
  if (scenario.state === "skipped") return element("td.result");
  const listed = (words, selector, names) =>
    names && element("p", element(selector, words), " ", names.slice(0, 3).join(", "), names.length > 3 && ", …");
  const why = worstJudgementOf(scenario)?.why;
  return element(
    "td.result",
    listed("Failed:", "span.low", scenario.failed),
    listed("Undecided:", "span.undecided", scenario.undecided),
    why && element("small.clipped", why.slice(0, 300)),
  );
}

function rowView(scenario) {
  const scores = scenario.scores.map((score, column) =>
    element(
      "td.number",
      { "data-label": shortName(run.evaluators[column]) },
      scoreView(score),
      movement(score, scenario.scoresBefore?.[column]),
    ),
  );
  const prompt = scenario.trials[0]?.turns[0]?.prompt;
  const decided = decisionsOn(scenario);
  return element(
    "tr",
    { onclick: () => visitScenario(scenario) },
    element("td", badge(scenario.state)),
    element(
      "th",
      { scope: "row" },
      element("button.link", { "aria-haspopup": "dialog" }, scenario.id),
      chips(scenario),
      decided > 0 && element("span.chip.reviewed", counted(decided, "decision")),
      prompt && prompt !== scenario.id && element("small.clipped", prompt.slice(0, 300)),
    ),
    resultCell(scenario),
    scores,
  );
}

function scoreHeading(name) {
  const order = lowestFirst(name);
  const toggleOrder = () => {
    const isChosen = byId("order").value === order;
    byId("order").value = isChosen ? "Worst first" : order;
    applyFilters();
  };
  const words = shortName(name)
    .split(/(?<=[a-z])(?=[A-Z])|(?<=[._])/)
    .map((word) => [word, element("wbr")]);
  return element(
    "th.number",
    { "data-order": order },
    element("button.link", { onclick: toggleOrder, title: order }, words),
  );
}

// A failed or undecided gate, or a count of changes, at the top of the page leads to its scenarios.
function linkToFilter(label) {
  const menu = byId(`filter-${label.dataset.filter}`);
  const value = shortName(label.dataset.value);
  const onclick = () => {
    clearFilters();
    menu.value = value;
    applyFilters();
    byId("scenarios").scrollIntoView();
    byId("scenarios").focus();
  };
  if ([...menu.options].some((option) => option.value === value))
    label.replaceChildren(linkButton(label.textContent, onclick));
}

const fixedHeadings = ["Status", "Scenario", "Why"].map((heading) => element("th", heading));
byId("table").tHead.append(element("tr", fixedHeadings, run.evaluators.map(scoreHeading)));
for (const order of orders.keys()) byId("order").add(new Option(order, order));
byId("order").hidden = orders.size < 2;
byId("order").onchange = applyFilters;
byId("search").oninput = applyFilters;
byId("more").onclick = () => focusRow(rows.children.length);
byId("clear").onclick = () => {
  clearFilters();
  byId("search").focus();
};
document.querySelectorAll("[data-filter]").forEach(linkToFilter);
applyFilters();
