// A reviewer's decisions: kept in the browser as they are made, and exported in the format of gate/parsing/decisions.py.

// One item for each finding, so that two tabs on one report cannot overwrite each other's work.
const KEY_PREFIX = `agentcore-eval/${run.started}/`;
const decisions = new Map();
let canStore = true;
let unexported = false;

const keyOf = (scenario, trial, position) => KEY_PREFIX + JSON.stringify([scenario.id, trial.repeat, position]);
const decided = () => [...decisions.values()].filter((entry) => entry.decision);
const isReviewable = (judgement) => judgement.state === "pass" || judgement.state === "fail";

function decisionsOn(scenario) {
  const isDecided = (trial, position) => decisions.get(keyOf(scenario, trial, position))?.decision;
  return scenario.trials.flatMap((trial) => trial.judgements.filter((_, position) => isDecided(trial, position)))
    .length;
}

function loadDecisions() {
  try {
    const saved = Object.entries(localStorage).filter(([key]) => key.startsWith(KEY_PREFIX));
    for (const [key, text] of saved) decisions.set(key, JSON.parse(text));
  } catch {
    canStore = false;
  }
  showReviewBars();
  for (const controls of document.querySelectorAll(".review")) controls.dispatchEvent(new Event("decisionsloaded"));
}

function saveDecision(key, entry) {
  decisions.set(key, entry);
  unexported = true;
  try {
    localStorage.setItem(key, JSON.stringify(entry));
  } catch {
    canStore = false;
  }
  showReviewBars();
}

function exportDecisions() {
  const ordered = decided().sort(
    (a, b) => a.scenario.localeCompare(b.scenario) || a.repeat - b.repeat || a.judgement - b.judgement,
  );
  const file = { format: 1, started: run.started, decisions: ordered };
  const href = URL.createObjectURL(new Blob([`${JSON.stringify(file, null, 1)}\n`], { type: "application/json" }));
  element("a", { href, download: "decisions.json" }).click();
  unexported = false;
}

function showReviewBars() {
  const count = decided().length;
  const warning = canStore ? "" : ". This browser cannot keep them, so export before you leave";
  for (const bar of document.querySelectorAll(".review-bar")) {
    bar.firstChild.textContent = count ? counted(count, "decision") + warning : "";
    bar.lastChild.disabled = !count;
  }
}

// Pressing the chosen button again takes the decision back. The note stays, in case that was a slip.
function reviewControls(scenario, trial, position) {
  const { evaluator, state } = trial.judgements[position];
  const key = keyOf(scenario, trial, position);
  const blank = {
    scenario: scenario.id,
    repeat: trial.repeat,
    judgement: position,
    evaluator,
    decision: null,
    note: "",
  };
  const entry = () => decisions.get(key) ?? blank;
  const change = (fields) => {
    saveDecision(key, { ...entry(), ...fields });
    show();
  };
  const choice = (decision, label) =>
    element(
      "button",
      { value: decision, onclick: () => change({ decision: entry().decision === decision ? null : decision }) },
      label,
    );
  const buttons = [choice("confirm", "Confirm"), choice("reject", "Reject")];
  const meaning = element("small");
  const note = element("input", {
    "aria-label": "Note",
    placeholder: "Why? (optional)",
    oninput: () => change({ note: note.value }),
  });
  function show() {
    const { decision } = entry();
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === decision);
    const truth = (state === "pass") === (decision === "confirm") ? "pass" : "fail";
    meaning.textContent = decision ? `You say that this should ${truth}.` : "";
    note.hidden = !decision;
    if (note.value !== entry().note) note.value = entry().note;
  }
  show();
  const controls = element(
    "div.review",
    { role: "group", "aria-label": `Review ${evaluator}` },
    buttons,
    meaning,
    note,
  );
  controls.addEventListener("decisionsloaded", show); // as when another tab has made one
  return controls;
}

for (const bar of document.querySelectorAll(".review-bar")) {
  bar.append(element("span.quiet"), element("button.primary", { onclick: exportDecisions }, "Export decisions"));
}
addEventListener("beforeunload", (event) => !canStore && unexported && event.preventDefault());
loadDecisions();
