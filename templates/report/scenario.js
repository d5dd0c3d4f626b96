// One scenario: its conversation on one side, and what was found on the other.

function transcriptView(scenario, trial, redraw) {
  const isArtifactOnly = trial.subject && !trial.turns.length;
  const aboutTheWhole = trial.judgements.filter(
    (judgement) => didNotPass(judgement) && !trial.turns[judgement.turn - 1],
  );
  return element(
    "section.transcript",
    !trial.skipped && element("div.narrow-only", aboutTheWhole.slice(0, 3).map(briefly)),
    isArtifactOnly
      ? trial.notes?.map((note) => element("p.caveat.text", note))
      : [element("h3", "Conversation"), conversationView(trial)],
    trial.subject && subjectView(trial),
    !isArtifactOnly && offersPicker(scenario) && reportPicker(redraw),
  );
}

function repeatButton(trial, onclick) {
  const states = trial.judgements.filter(didNotPass).map(({ state }) => state);
  const state = trial.skipped ? "skipped" : WORST_FIRST.find((each) => states.includes(each));
  return element("button", { onclick }, `Repeat ${trial.repeat} `, state && badge(state));
}

// It opens on the repeat with the worst finding.
function scenarioView(scenario) {
  const shown = element("div.trial");
  const repeats = scenario.trials.map((trial, index) => repeatButton(trial, () => showRepeat(index)));
  function showRepeat(chosen) {
    const trial = scenario.trials[chosen];
    const redraw = () => {
      showRepeat(chosen);
      byId("scenario-body").focus();
    };
    repeats.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    const columns = [
      transcriptView(scenario, trial, redraw),
      findingsView(scenario, trial),
      baselineView(scenario, trial.repeat),
    ];
    shown.replaceChildren(...present(columns));
  }
  if (repeats.length) showRepeat(scenario.worst?.trial ?? 0);
  return [
    element("p", chips(scenario), scenario.source && element("small", scenario.source)),
    repeats.length > 1 && element("div.toolbar", repeats),
    shown,
  ];
}
