// A conversation: each turn's prompt, tool calls and reply.

const CALL_STATES = { failed: "fail", denied: "denied", paused: "paused" };
const RESULT_LABELS = { failed: "Error", denied: "Why it was denied", paused: "What it waits for" };

const message = (who, selector, content) =>
  element(`div.message${selector}`, element("small", who), element("p.text", content));
const labelled = (label, content) => content && [element("small", label), element("pre.text", content)];

// `result` is the call's result as nodes, in which a judge's quotes are marked.
function callView(call, result, turnSeconds, isOnlyCall) {
  const bar = element("i");
  bar.style.marginInlineStart = `${Math.min(99, Math.max(0, (100 * call.start) / turnSeconds))}%`;
  bar.style.width = `${(100 * call.seconds) / turnSeconds}%`;
  const isQuoted = result.length > 1;
  return element(
    "details.call",
    { "data-status": CALL_STATES[call.outcome], open: isOnlyCall || call.outcome || isQuoted ? "" : null },
    element(
      "summary",
      element(
        "span",
        element("code", call.name),
        present([call.outcome, call.stub]).map((words) => element("span.chip", words)),
      ),
      element("span.timeline", { title: `Starts ${duration(call.start)} into the turn` }, bar),
      element("small", duration(call.seconds)),
    ),
    labelled("Arguments", call.arguments),
    labelled(RESULT_LABELS[call.outcome] ?? "Result", call.result ? result : !call.outcome && "(empty)"),
  );
}

function callsView(trial, index, quotes) {
  const { calls, seconds } = trial.turns[index];
  const callsBefore = trial.turns.slice(0, index).reduce((sum, turn) => sum + turn.calls.length, 0);
  const turnSeconds = calls.reduce((end, call) => Math.max(end, call.start + call.seconds), seconds ?? 0) || 1;
  const views = calls.map((call, position) => {
    const pointers = [`/turns/${index}/tool_calls/${position}/result`, `/tool_calls/${callsBefore + position}/result`];
    return callView(call, highlighted(call.result ?? "", quotes, ...pointers), turnSeconds, calls.length === 1);
  });
  return calls.length > 0 && element("div.calls", views);
}

function promptHeading(turn, index, trial) {
  const who = turn.simulated ? "Simulated user" : "User";
  return trial.turns.length > 1 ? `Turn ${index + 1}: ${who}` : who;
}

// What did not pass, in brief, where the reader is looking. The findings have the whole of it.
const briefly = (judgement) =>
  element(
    "p.brief",
    { "data-status": judgement.state },
    badge(judgement.state),
    element("b", judgement.title),
    element("span.text", judgement.why),
  );

function turnView(trial, index, quotes) {
  const turn = trial.turns[index];
  // Evidence may point at a turn by its position, or at the last one without it.
  const places = [`/turns/${index}`, ...(index === trial.turns.length - 1 ? [""] : [])];
  const marked = (field) => highlighted(turn[field] ?? "", quotes, ...places.map((place) => `${place}/${field}`));
  const problems = trial.judgements.filter((judgement) => judgement.turn === index + 1 && didNotPass(judgement));
  return element(
    "div.turn",
    { "data-turn": index + 1, tabindex: -1 },
    message(promptHeading(turn, index, trial), ".prompt", marked("prompt")),
    turn.listed && smallPrint(`Tools on offer: ${turn.listed}`),
    callsView(trial, index, quotes),
    turn.handoffs && smallPrint(`Handed over through ${turn.handoffs.join(", ")}`),
    turn.reply && message("Agent", "", marked("reply")),
    turn.problem && element("p.caveat.text", turn.problem),
    problems.map(briefly),
    turn.said && folded("All that the agent said in this turn", element("pre.text", marked("said"))),
    turn.sent &&
      folded(
        "Other text that the caller received",
        turn.sent.map((text) => element("pre.text", text)),
      ),
    turn.body && folded("The response as it was received", element("pre.text", turn.body)),
    smallPrint(
      turn.seconds !== undefined && duration(turn.seconds),
      turn.tokens !== undefined && counted(turn.tokens, "token"),
      turn.model,
      turn.trace && `trace ${turn.trace}`,
    ),
  );
}

function conversationView(trial) {
  const quotes = quotesOf(trial);
  return [
    trial.notes?.map((note) => element("p.caveat.text", note)),
    element(
      "div.turns",
      trial.turns.map((_, index) => turnView(trial, index, quotes)),
    ),
    trial.ending && element("p.ending", trial.ending),
    !trial.turns.length && element("p.quiet", trial.skipped ?? "No conversation was recorded."),
    smallPrint(trial.sessions?.map((id) => `session ${id}`)),
  ];
}

function showTurn(number) {
  const turn = document.querySelector(`.transcript [data-turn="${number}"]`);
  turn?.scrollIntoView({ block: "nearest" });
  turn?.focus({ preventScroll: true });
}
