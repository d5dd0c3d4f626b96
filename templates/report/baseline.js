// A scenario as it was in the baseline. The page holds those that changed, and the reader can pick a file for the rest.

let picked = null; // the run in the report.json that the reader picked

// JSON.parse would round a long id.
const keepDigits = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value;

const sameTime = (one, other) => Date.parse(one) === Date.parse(other);
const timeInWords = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

// These turn the shapes in report.json into those of gate/report/page_data.py.
const stateFrom = (status) => (["pass", "fail", "not applicable"].includes(status) ? status : "undecided");

const callFrom = (call) => ({
  name: call.name,
  start: call.start,
  seconds: call.seconds,
  arguments: call.arguments && JSON.stringify(call.arguments),
  result: call.result,
  outcome: ["paused", "denied", "failed"].find((outcome) => call[outcome]),
  stub: call.stubbed && "stubbed",
});

const turnFrom = ({ prompt, reply, error, unread, rejected, seconds, tool_calls }) => ({
  prompt,
  reply,
  problem: error || unread || (rejected && `HTTP ${rejected}`) || (!reply && "No reply was recorded."),
  seconds: seconds ?? undefined,
  calls: tool_calls.map(callFrom),
});

const judgementFrom = ({ evaluator, status, score, reason, cause, claim, turn, advisory }) => ({
  title: shortName(evaluator),
  state: stateFrom(status),
  score: score?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 9 }),
  why: reason || cause,
  claim,
  turn,
  advisory,
});

const scenarioFrom = ({ id, fingerprint, status, trials }) => ({
  id,
  fingerprint,
  state: stateFrom(status),
  trials: trials.map(({ turns, judgements, notes }) => ({
    turns: turns.map(turnFrom),
    judgements: judgements.map(judgementFrom),
    notes,
  })),
});

// The run in a report.json, or null if the text is anything else.
function parseReport(text) {
  try {
    const {
      format,
      run: { commit, started },
      scenarios,
    } = JSON.parse(text, keepDigits);
    const name = present([commit?.slice(0, 7), timeInWords(started)]).join(", ");
    const byItsId = new Map(scenarios.map((scenario) => [scenario.id, scenarioFrom(scenario)]));
    return format === run.format ? { name, started, scenarios: byItsId } : null;
  } catch {
    return null;
  }
}

// Why a run cannot be shown as "before", or null if it can.
function objectionTo(other) {
  if (!other) return `That is not a report.json of format ${run.format}. Choose one as the gate wrote it.`;
  if (sameTime(other.started, run.started)) return "That is this run's own report. Choose an earlier run's.";
  if (run.baseline) {
    const wanted = `${run.baseline.name}, which started at ${timeInWords(run.baseline.started)}`;
    return sameTime(other.started, run.baseline.started)
      ? null
      : `That is not the baseline. Choose the report of ${wanted}.`;
  }
  if (Date.parse(other.started) > Date.parse(run.started))
    return "That run is later than this one. Choose an earlier run's report.";
  const isSameSuite = scenarios.some(({ id, fingerprint }) => other.scenarios.get(id)?.fingerprint === fingerprint);
  return isSameSuite ? null : "That run has none of these scenarios unchanged. Choose a report of the same suite.";
}

function reportPicker(onPicked) {
  const problem = element("small.low", { role: "alert" });
  const onchange = async ({ target }) => {
    const other = parseReport(await target.files[0].text());
    const objection = objectionTo(other);
    target.value = "";
    problem.textContent = objection;
    if (objection) return;
    picked = other;
    onPicked();
  };
  const file = element("input", { type: "file", accept: ".json", hidden: "", onchange });
  const whose = run.baseline ? "the baseline's" : "an earlier run's";
  return element(
    "p.picker",
    linkButton(`Compare with ${whose} report.json…`, () => file.click()),
    file,
    problem,
  );
}

// Whether a picked file could add anything to what the page shows of this scenario.
const offersPicker = (scenario) => !scenario.before && !scenario.changes?.includes("new") && !(picked && run.baseline);

function baselineView(scenario, repeat) {
  if (!scenario.before && !picked) return null;
  const heading = element("h3", "Before: ", element("span.name", scenario.before ? run.baseline.name : picked.name));
  const isNew = scenario.changes?.includes("new");
  const before = scenario.before ?? (!isNew && picked.scenarios.get(scenario.idBefore ?? scenario.id));
  if (!before) return element("section.before-run", heading, element("p.quiet", "That run lacks this scenario."));
  const trial = before.trials[repeat - 1] ?? before.trials[0];
  const isEdited = before.fingerprint !== scenario.fingerprint;
  const findings = (trial ? positionsWorstFirst(trial) : []).map((position) => trial.judgements[position]);
  return element(
    "section.before-run",
    heading,
    element(
      "p.outcome",
      badge(before.state),
      before.id !== scenario.id && element("small", `Its id was ${before.id}.`),
    ),
    isEdited && element("p.caveat", "The scenario has been edited since."),
    trial && conversationView(trial),
    trial?.subject &&
      folded(
        "What was judged",
        trial.subject.map(([pointer, text]) => labelled(pointer, text)),
      ),
    findings.map((judgement) => element("article.old-finding", findingHeading(judgement), findingReason(judgement))),
  );
}
