// Opening and closing scenarios. The address says which one is open, so links, reloads and Back all work.

const dialog = byId("scenario");
let opened = null;

const linkTo = (scenario) => `#scenario=${encodeURIComponent(scenario.id)}`;
const idIn = (link) => new URLSearchParams(link.slice(1)).get("scenario");

function showScenario(scenario) {
  if (!matching.includes(scenario)) clearFilters();
  opened = scenario;
  const position = matching.indexOf(scenario);
  byId("unknown-scenario").hidden = true;
  byId("scenario-title").replaceChildren(
    badge(scenario.state),
    element("bdi.clipped", { title: scenario.id }, scenario.id),
  );
  byId("scenario-body").replaceChildren(...present(scenarioView(scenario)));
  byId("position").textContent = `${position + 1} of ${matching.length.toLocaleString("en")}`;
  byId("previous").disabled = position === 0;
  byId("next").disabled = position === matching.length - 1;
  if (!dialog.open) dialog.showModal();
  byId("scenario-body").scrollTop = 0;
  byId("scenario-body").focus();
  const failingTurn = worstJudgementOf(scenario)?.turn;
  if (failingTurn) showTurn(failingTurn);
}

// Opens a scenario as a new entry in the browser's history, so that Back closes it.
function visitScenario(scenario) {
  history.pushState({ hasOverviewBehind: true }, "", linkTo(scenario));
  showScenario(scenario);
}

// Moves to a neighbour without a new entry, so that one Back is still enough.
function step(by) {
  const neighbour = matching[matching.indexOf(opened) + by];
  if (!neighbour) return;
  history.replaceState(history.state, "", linkTo(neighbour));
  showScenario(neighbour);
}

function followAddress() {
  const id = idIn(location.hash);
  if (scenariosById.has(id)) return showScenario(scenariosById.get(id));
  dialog.close();
  const notice = byId("unknown-scenario");
  notice.textContent = `This run has no scenario with the id “${id}”. It may have been renamed, or left out of the run.`;
  notice.hidden = id === null;
  if (id !== null) notice.scrollIntoView();
}

dialog.onclose = () => {
  if (dialog.open) return;
  if (scenariosById.has(idIn(location.hash))) {
    if (history.state?.hasOverviewBehind) history.back();
    else history.replaceState(null, "", location.href.split("#")[0]);
  }
  redrawRows();
  // A reader who came from the top of the page stays there. Any other goes on from the scenario's row.
  const staysAtTheTop = document.activeElement.matches("#worst a") || !byId("unknown-scenario").hidden;
  if (!staysAtTheTop) focusRow(matching.indexOf(opened));
};

for (const link of document.querySelectorAll("#worst a")) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for a new tab or window
    event.preventDefault();
    visitScenario(scenariosById.get(idIn(link.hash)));
  };
}

byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => dialog.close();
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing || !matching.length) return;
  event.preventDefault();
  visitScenario(matching[0]);
};
addEventListener("popstate", followAddress);
addEventListener("storage", () => {
  loadDecisions();
  if (!dialog.open) redrawRows();
});
addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const by = { j: 1, k: -1 }[event.key];
  if (by && dialog.open) step(by);
  else if (by) focusRow(Math.max(0, [...rows.children].indexOf(event.target.closest("tr")) + by));
  else if (event.key === "/" && !dialog.open) byId("search").focus();
  else return;
  event.preventDefault();
});

followAddress();
