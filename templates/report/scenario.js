// One scenario: its conversation on one side, and what was made of it on the other.

const WORST_FIRST = ["fail", "error", "undetermined", "pass", "not applicable"];
const severity = (judgement) => WORST_FIRST.indexOf(judgement.status);
const didNotPass = (judgement) => severity(judgement) < WORST_FIRST.indexOf("pass") && !judgement.advisory;

const message = (who, selector, content) =>
  element(`div.message${selector}`, element("small", who), element("p.text", content));
const labelled = (label, content) => content && [element("small", label), element("pre.text", content)];

function callView(call, span, quotes, pointers, alone) {
  const bar = element("i");
  bar.style.marginInlineStart = `${Math.min(99, Math.max(0, (100 * call.start) / span))}%`;
  bar.style.width = `${(100 * call.seconds) / span}%`;
  const result = highlighted(call.result ?? "", quotes, ...pointers.map((pointer) => `${pointer}/result`));
  return element(
    "details.call",
    { "data-status": call.failed ? "fail" : null, open: alone || call.failed || result.length > 1 ? "" : null },
    element(
      "summary",
      element("code", call.name, call.failed && " (failed)"),
      element("span.timeline", { title: `Starts ${duration(call.start)} into the turn` }, bar),
      element("small", duration(call.seconds)),
    ),
    labelled("Arguments", call.arguments),
    labelled(call.failed ? "Error" : "Result", call.result ? result : "(empty)"),
  );
}

function turnView(turn, index, trial, quotes) {
  // Evidence may point at a turn by its position, or at the last one without it.
  const places = [`/turns/${index}`, ...(index === trial.turns.length - 1 ? [""] : [])];
  const said = (field) => highlighted(turn[field], quotes, ...places.map((place) => `${place}/${field}`));
  const earlierCalls = trial.turns.slice(0, index).reduce((sum, each) => sum + each.calls.length, 0);
  const span = turn.calls.reduce((end, call) => Math.max(end, call.start + call.seconds), turn.seconds ?? 0) || 1;
  const calls = turn.calls.map((call, position) => {
    const pointers = [`/turns/${index}/tool_calls/${position}`, `/tool_calls/${earlierCalls + position}`];
    return callView(call, span, quotes, pointers, turn.calls.length === 1);
  });
  const silence = turn.rejected
    ? `Turned away with HTTP ${turn.rejected}.`
    : turn.reply === null
      ? "No reply could be read."
      : "The reply is empty.";
  return element(
    "div.turn",
    message(trial.turns.length > 1 ? `Prompt ${index + 1}` : "Prompt", ".prompt", said("prompt")),
    turn.listed && details(`Tools on offer: ${turn.listed}`),
    calls.length > 0 && element("div.calls", calls),
    message("Reply", "", turn.reply ? said("reply") : element("em.quiet", silence)),
    turn.reply && turn.rejected && details(silence),
    turn.body && element("details", element("summary", "The whole answer"), element("pre.text", turn.body)),
    details(
      turn.seconds !== undefined && duration(turn.seconds),
      turn.tokens !== undefined && counted(turn.tokens, "token"),
      turn.model,
      turn.trace && `trace ${turn.trace}`,
    ),
  );
}

// A tool call is named as a person knows it. The ids of spans and traces say nothing that the turn does not.
function targetOf({ target, title }, trial) {
  if (!target || title.endsWith(`: ${target}`) || trial.sessions?.includes(target)) return null;
  if (trial.turns.some((turn) => turn.trace === target)) return null;
  const calls = trial.turns.flatMap((turn) => turn.calls);
  const position = calls.findIndex((call) => call.span === target);
  return position < 0 ? target : `call ${position + 1}, ${calls[position].name}`;
}

function findingView(scenario, trial, position) {
  const judgement = trial.judgements[position];
  return element(
    "article.finding",
    { "data-status": judgement.advisory ? "not covered" : judgement.status },
    element("h4", badge(judgement.status), element("bdi", judgement.title), element("span.value", judgement.score)),
    details(
      judgement.advisory && "advisory: it gates nothing",
      judgement.kind,
      judgement.dimension,
      judgement.label,
      trial.turns.length > 1 && judgement.turn && `turn ${judgement.turn}`,
      targetOf(judgement, trial),
      judgement.model,
    ),
    judgement.claim && element("p.text", element("strong", "Claim: "), judgement.claim),
    judgement.why && element("p.text", judgement.why),
    judgement.evidence?.map((quoted) => evidenceView(quoted, trial)),
    reviewable(judgement) && reviewControls(scenario, trial, position),
  );
}

// With one repeat and no baseline, the findings themselves say as much.
function scoresView(scenario) {
  const repeats = scenario.trials.length;
  if (repeats < 2 && !scenario.before) return null;
  const rows = run.evaluators.map((name, column) => {
    const [now, before] = [scenario.scores[column], scenario.before?.[column]];
    const cells = [scenario.before && element("td", scoreText(before)), element("td", scoreText(now))];
    return (now || before) && element("tr", element("th", { scope: "row" }, shortName(name)), cells);
  });
  const headings = present(["Evaluator", scenario.before && "Baseline", repeats > 1 ? `Mean of ${repeats} repeats` : "This run"]);
  const head = element("thead", element("tr", headings.map((heading) => element("th", heading))));
  return rows.some(Boolean) && element("div.card.scrolls", element("table", head, element("tbody", rows)));
}

function earlierView(scenario, repeat) {
  const before = earlier.scenarios.get(scenario.id);
  const trial = before?.trials[repeat - 1] ?? before?.trials[0];
  return element(
    "section.earlier",
    element("h3", `Before: ${earlier.name}`),
    before && before.fingerprint !== scenario.fingerprint && element("p.caveat", "The scenario has changed since."),
    trial?.turns.map((turn, index) => turnView(turn, index, trial, [])),
    before ? element("p", badge(before.status)) : element("p.quiet", "That run lacks this scenario."),
  );
}

function trialView(scenario, trial, redraw) {
  const quotes = quotesOf(trial);
  const order = [...trial.judgements.keys()].sort(
    (a, b) => severity(trial.judgements[a]) - severity(trial.judgements[b]),
  );
  const conversation = element(
    "section",
    element("h3", "Conversation"),
    trial.turns.map((turn, index) => turnView(turn, index, trial, quotes)),
    !trial.turns.length && element("p.quiet", "None was recorded."),
    details(trial.sessions?.map((id) => `session ${id}`)),
    earlierPicker(redraw),
  );
  return element(
    "div.trial",
    earlier && earlierView(scenario, trial.repeat),
    element(
      "div.transcript",
      trial.notes?.map((note) => element("p.caveat", note)),
      (trial.turns.length > 0 || !trial.subject) && conversation,
      trial.subject && subjectView(trial),
    ),
    element(
      "section",
      element("h3", "Findings"),
      scoresView(scenario),
      order.map((position) => findingView(scenario, trial, position)),
      !order.length && element("p.quiet", "Nothing judged this scenario."),
    ),
  );
}

// It opens on the first repeat that fell short.
function scenarioView(scenario) {
  const shown = element("div");
  const showRepeat = (chosen) => {
    const redraw = () => (showRepeat(chosen), byId("scenario-title").focus());
    repeats.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    shown.replaceChildren(trialView(scenario, scenario.trials[chosen], redraw));
  };
  const repeats = scenario.trials.map((trial, index) =>
    element(
      "button",
      { onclick: () => showRepeat(index) },
      `Repeat ${trial.repeat}`,
      trial.judgements.some(didNotPass) && element("span.low", " fell short"),
    ),
  );
  if (repeats.length) showRepeat(Math.max(0, scenario.trials.findIndex((trial) => trial.judgements.some(didNotPass))));
  return [
    element("h2", { id: "scenario-title", tabindex: -1 }, badge(scenario.status), element("bdi", scenario.id)),
    element("p", chips(scenario), run.dataset && scenario.line && element("small", `${run.dataset}:${scenario.line}`)),
    repeats.length > 1 && element("div.toolbar", repeats),
    shown,
  ];
}
