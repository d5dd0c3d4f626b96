// What the checks and judges found in one trial.

const WORST_FIRST = ["fail", "undecided", "pass", "not applicable"];

// The positions of a trial's judgements, worst first. Among equals, what gates comes before what is advisory.
function positionsWorstFirst({ judgements }) {
  const rank = (position) =>
    2 * WORST_FIRST.indexOf(judgements[position].state) + (judgements[position].advisory ? 1 : 0);
  return [...judgements.keys()].sort((a, b) => rank(a) - rank(b));
}

// A tool call is named as a person knows it. The ids of spans and traces say nothing that the turn does not.
function targetOf({ target, title }, trial) {
  if (!target || title.endsWith(`: ${target}`) || trial.sessions?.includes(target)) return null;
  if (trial.turns.some((turn) => turn.trace === target)) return null;
  const calls = trial.turns.flatMap((turn) => turn.calls);
  const position = calls.findIndex((call) => call.span === target);
  return position < 0 ? target : `call ${position + 1}, ${calls[position].name}`;
}

const findingHeading = ({ state, title, score, advisory }) =>
  element(
    "h4",
    advisory ? badge("advisory", `advisory: ${state}`) : badge(state),
    element("bdi", title),
    element("span.value", score),
  );

const findingReason = ({ claim, why }) => [
  claim && element("p.text", element("strong", "Claim: "), claim),
  why && element("p.text", why),
];

function findingView(scenario, trial, position) {
  const judgement = trial.judgements[position];
  const { turn } = judgement;
  return element(
    "article.finding",
    { "data-status": judgement.advisory ? "advisory" : judgement.state },
    findingHeading(judgement),
    smallPrint(
      judgement.advisory && "does not change the verdict",
      judgement.inPassRate && "counts in the pass rate",
      judgement.kind,
      judgement.dimension,
      judgement.label,
      trial.turns.length > 1 && turn && linkButton(`turn ${turn}`, () => showTurn(turn)),
      targetOf(judgement, trial),
      judgement.model,
    ),
    findingReason(judgement),
    judgement.evidence?.map((quoted) => evidenceView(quoted, trial)),
    isReviewable(judgement) && reviewControls(scenario, trial, position),
  );
}

// The scenario's scores, where they say more than its findings do.
function scoresView({ scores, scoresBefore, trials }) {
  if (trials.length < 2 && !scoresBefore && !scores.some((score) => score?.coverage)) return null;
  const rows = run.evaluators.map((name, column) => {
    const [now, before] = [scores[column], scoresBefore?.[column]];
    const cells = [scoresBefore && element("td", scoreView(before)), element("td", scoreView(now))];
    return (now || before) && element("tr", element("th", { scope: "row" }, shortName(name)), cells);
  });
  const thisRun = trials.length > 1 ? `Mean of ${trials.length} repeats` : "This run";
  const headings = present(["Evaluator", scoresBefore && "Baseline", thisRun]).map((heading) => element("th", heading));
  const table = element("table", element("thead", element("tr", headings)), element("tbody", rows));
  return rows.some(Boolean) && element("div.card.scrolls", table);
}

const findingsView = (scenario, trial) =>
  element(
    "section.findings",
    element("h3", "Findings"),
    scoresView(scenario),
    !trial.skipped && positionsWorstFirst(trial).map((position) => findingView(scenario, trial, position)),
    !trial.judgements.length && element("p.quiet", "Nothing judged this scenario."),
  );
