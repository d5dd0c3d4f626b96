"""Giving each scenario its stored sessions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gate.conversation.endings import with_ending, with_played_steps
from gate.conversation.protocol import Conversations
from gate.model.errors import BadInput, suggest
from gate.model.results import unmeasured
from gate.model.simulation import Ending, Simulation
from gate.model.text import folded
from gate.model.turns import Turn
from gate.model.values import Document
from gate.replies.traced import with_trace
from gate.sources.files import StoredTraces
from gate.suite.cases import Case, Dataset, case_of_session
from gate.suite.model import AS_STORED, Step
from gate.suite.observation import ANSWERED, Observation, PlannedTrial, behaviour_failure, broken_down
from gate.traces.ids import origin

Trials = list[tuple[str, ...]]  # each trial's session ids


class StoredConversations(Conversations):
    """Conversations in trace files. `dataset` gains a scenario for each session that none claims."""

    def __init__(
        self,
        patterns: Sequence[str],
        dataset: Dataset,
        restore: Callable[[Document], Document] = lambda document: document,
    ) -> None:
        self.traces = StoredTraces(patterns, restore)
        self._trials = self._match([case for case in dataset.cases if case.converses])
        if any(case.converses for case in dataset.cases) and not self._trials:
            raise BadInput(
                "No scenario matches a stored session. Give each one the session_id that it is about, "
                "or leave dataset out to score the sessions with no expectations."
            )
        claimed = {session for trials in self._trials.values() for trial in trials for session in trial}
        unclaimed = [case_of_session(s[:300], dataset.suite) for s in self.traces.ids if s not in claimed]
        if clash := {case.id for case in dataset.cases} & {case.id for case in unclaimed}:
            raise BadInput(
                f"The scenario {clash.pop()} is named like a stored session. Give that name as its session_id."
            )
        self._trials |= {s[:300]: [(s,)] for s in self.traces.ids if s not in claimed}
        self.dataset = replace(dataset, cases=(*dataset.cases, *unclaimed))
        self.planned: list[PlannedTrial] = []

    def plan(self, cases: list[Case], repeats: int) -> None:
        for case in cases:
            trials = self._trials.get(case.id, [])
            is_repeated = case.converses and trials != [(case.scenario.session_id,)]  # a named session is one trial
            lost: Trials = [()] * ((repeats if is_repeated else 1) - len(trials))
            self.planned += [PlannedTrial(case, repeat, stored) for repeat, stored in enumerate(trials + lost, 1)]

    def _match(self, cases: list[Case]) -> dict[str, Trials]:
        """By the gate's own session ids, else by `session_id`, else by the prompts."""
        ids = self.traces.ids
        saved: dict[str, dict[tuple[str, int], list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))
        for session in ids:
            if made := origin(session):
                saved[made.case_key][made.run, made.repeat].append((made.part, session))
        found: dict[str, Trials] = {}
        known = set(ids)
        for case in cases:
            named = case.scenario.session_id
            if named in known:
                found[case.id] = [(named,)]
            elif case.key in saved:
                found[case.id] = [tuple(s for _, s in sorted(parts)) for _, parts in sorted(saved[case.key].items())]
            elif named:
                raise BadInput(
                    f"The scenario {case.id} names the session {named}, which is not stored. "
                    f"{suggest(named, ids[:1000])}"
                )
        known -= {session for trials in found.values() for trial in trials for session in trial}
        return found | self._by_prompts(
            [case for case in cases if case.id not in found and not case.identity], sorted(known)
        )

    def _by_prompts(self, cases: list[Case], ids: list[str]) -> dict[str, Trials]:
        asked: dict[str | tuple[str, ...], Trials] = defaultdict(list)
        for session in ids if cases else ():
            stored = self.traces.read(session)
            asked[tuple(folded(turn.prompt) for turn in stored.turns)].append((session,))
            if stored.simulation:
                asked[stored.simulation.user].append((session,))
        return {case.id: trials for case in cases if (trials := asked.get(_what_is_asked(case)))}

    @contextmanager
    def observe(self, planned: PlannedTrial) -> Iterator[Observation]:
        yield self._read(planned) if planned.case.converses or planned.case.direct else Observation()

    def _read(self, planned: PlannedTrial) -> Observation:
        if not planned.stored:
            return _unavailable(Observation(), "No stored session belongs to this scenario.")
        sessions = tuple(map(self.traces.read, planned.stored))
        turns = tuple(turn if session.gaps else with_trace(turn) for session in sessions for turn in session.turns)
        seen = Observation(turns, sessions, notes=tuple(note for session in sessions for note in session.notes))
        case, simulation = planned.case, sessions[-1].simulation
        if breakdown := sessions[-1].breakdown:
            seen = replace(seen, abandoned=breakdown.abandoned, abandoned_gap=breakdown.abandoned_gap)
            if breakdown.judgement:
                seen = replace(seen, turns=breakdown.last_try, simulation=simulation)
                return broken_down(with_played_steps(seen, case), breakdown.judgement)
        seen = with_played_steps(seen, case)
        if seen.gap:
            return replace(seen, unavailable=seen.gap)
        if error := next((turn.error for turn in turns if turn.error), None):
            return broken_down(seen, behaviour_failure(f"The agent crashed: {error}"))
        if case.scenario.session_id not in planned.stored and not _asks_the_same(case, turns, simulation):
            return _unavailable(
                seen, "The scenario's prompts have changed since its sessions were saved. Run it again."
            )
        if case.is_simulated:
            return _as_simulated(seen, case, simulation)
        if (steps := lined_up(case.steps, turns)) is None:
            return _unavailable(
                seen, f"The scenario's {len(case.steps)} turns are not those of the {len(turns)} that are stored."
            )
        return with_ending(replace(seen, steps=steps), simulation)


def _what_is_asked(case: Case) -> str | tuple[str, ...]:
    return case.user_fingerprint if case.is_simulated else tuple(folded(step.text) for step in case.steps)


def _asks_the_same(case: Case, turns: tuple[Turn, ...], simulation: Simulation | None) -> bool:
    if case.is_simulated and simulation:
        return simulation.user == case.user_fingerprint
    return all(map(_asked, case.steps, turns))


def _as_simulated(seen: Observation, case: Case, simulation: Simulation | None) -> Observation:
    """A stored conversation of a scenario that has an actor profile."""
    count = len(seen.turns)
    if not simulation and any(origin(session.id) for session in seen.sessions):
        return _unavailable(seen, "The trace does not record how its simulated user ended. Run the scenario again.")
    # A session that the gate did not hold, and that the scenario names, is taken to be complete.
    simulation = simulation or Simulation(ending=Ending.DONE, turns=count, user=case.user_fingerprint)
    if (due := max(simulation.turns, len(case.steps))) != count:
        return _unavailable(seen, f"The conversation has {due} turns, and {count} are stored.")
    if count > case.most_turns:
        simulation = simulation.replace(ending=Ending.OUT_OF_TURNS)
    return with_ending(seen, simulation)


def _asked(step: Step, turn: Turn) -> bool:
    return folded(step.text) == folded(turn.prompt) or "[redacted" in turn.prompt


def _unavailable(seen: Observation, cause: str) -> Observation:
    return replace(seen, judgements=(unmeasured(ANSWERED, cause),), unavailable=cause)


def lined_up(steps: tuple[Step, ...], turns: tuple[Turn, ...]) -> tuple[Step, ...] | None:
    """A step for each stored turn. Fewer steps than turns are placed by their prompts."""
    if len(steps) == len(turns):
        return steps
    waiting, placed = list(steps), []
    for turn in reversed(turns):
        fits = waiting and (waiting[-1].prompt == AS_STORED or folded(waiting[-1].text) == folded(turn.prompt))
        placed.append(waiting.pop() if fits else _NO_EXPECTATION)
    return None if waiting else tuple(reversed(placed))


_NO_EXPECTATION = Step.model_construct(prompt=AS_STORED)
