// The run and its scenarios, as gate/report/page_data.py wrote them, and the questions that the page asks of them.

// Empty lists are left out of the data, to keep the page small.
function withAllLists(scenario) {
  scenario.scores ??= [];
  for (const trial of (scenario.trials ??= [])) {
    trial.judgements ??= [];
    for (const turn of (trial.turns ??= [])) turn.calls ??= [];
  }
  if (scenario.before) withAllLists(scenario.before);
  return scenario;
}

const [run, ...scenarios] = byId("data")
  .textContent.trim()
  .split("\n")
  .map((line) => JSON.parse(line));
scenarios.forEach(withAllLists);
const scenariosById = new Map(scenarios.map((scenario) => [scenario.id, scenario]));

// run.changes lists the worse, new, edited and better scenarios, which is also the order of "Changed first".
const changedFirst = new Map();
for (const [change, ids] of Object.entries(run.changes ?? {})) {
  for (const scenario of ids.map((id) => scenariosById.get(id))) {
    (scenario.changes ??= []).push(change);
    if (!changedFirst.has(scenario)) changedFirst.set(scenario, changedFirst.size);
  }
}

const shortName = (evaluator) => evaluator.replace(/^Builtin\./, "");
const judgementsOf = (scenario) => scenario.trials.flatMap((trial) => trial.judgements);
const worstJudgementOf = ({ worst, trials }) => worst && trials[worst.trial].judgements[worst.judgement];
const didNotPass = (judgement) => ["fail", "undecided"].includes(judgement.state) && !judgement.advisory;

const labelsOf = (scenario) =>
  present([scenario.flags, scenario.identity && `as ${scenario.identity}`, scenario.tags?.map((tag) => `#${tag}`)]);

const chips = (scenario) => [
  scenario.changes?.map((change) => element("span.chip.change", { "data-status": change }, change)),
  labelsOf(scenario).map((label) => element("span.chip", label)),
];

// A score that does not apply is blank, and one that could not be measured says so. Neither looks like a zero.
function scoreView(score) {
  if (!score) return null;
  if (score.value === undefined) return element("span.undecided", "not scored");
  const selector = score.low ? "span.low" : score.coverage ? "span.undecided" : "span";
  return [element(selector, score.text), score.coverage && element("small", score.coverage)];
}
