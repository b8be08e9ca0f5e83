"""A sweep's ranking and failures in words, for the terminal and the report."""

import json
from typing import Any

from dojo_bridge.sweep.record import Candidate, Sweep
from dojo_trainers.core.text import table

ABSENT = "-"


def introduction(sweep: Sweep) -> str:
    plan = sweep.plan
    parameters = "".join(f", with {name} {value:g}" for name, value in plan.evaluation.parameters.items())
    episodes, opponent = plan.evaluation.episodes, plan.evaluation.opponent
    score = f"the mean reward of a trial's last model over {episodes} episodes"
    if opponent is not None:
        score = (
            f"the share of the points that a trial's last model takes in {episodes} games against {opponent}"
        )
    seeds = ", ".join(map(str, plan.seeds))
    return f"A score is {score}{parameters}. Candidates are ranked by its mean over the seeds {seeds}."


def doubts(sweep: Sweep) -> list[str]:
    """A sentence, if the ranking does not show which candidate is the best."""
    if sweep.best is None or len(sweep.ranking) == 1:
        return []
    if tied := [str(candidate.number) for candidate in sweep.tied]:
        cure = "More seeds may tell them apart."
        if all(set(each.scores.values()) == {sweep.best.mean} for each in (sweep.best, *sweep.tied)):
            cure = "All their scores are equal, so try fewer steps or a harder test."
        lead = f"the lead of candidate {sweep.best.number} over {', '.join(tied)} may be luck"
        return [f"The best are tied: {lead}. {cure}"]
    if len(sweep.plan.seeds) == 1:
        return ["With one seed, the order may be luck. Add seeds, and --resume."]
    return []


def ranking_table(sweep: Sweep) -> tuple[list[str], list[list[str]]]:
    """A header and rows: the ranked candidates, then the others."""
    ranked = sweep.ranking
    places = [(str(rank), candidate) for rank, candidate in enumerate(ranked, 1)]
    places += [(ABSENT, candidate) for candidate in sweep.candidates if sweep.state(candidate) != "complete"]
    header = ["Rank", "Candidate", "Score", "Std. error", "Worst seed", *short_keys(sweep), "State"]
    return header, [[rank, *_cells(sweep, candidate)] for rank, candidate in places]


def failures(sweep: Sweep) -> list[tuple[str, str]]:
    """Each failed trial's run id and cause."""
    return [
        (candidate.run_id(seed), trial.error)
        for candidate in sweep.candidates
        for seed, trial in sorted(candidate.trials.items())
        if trial.error is not None
    ]


def as_text(sweep: Sweep) -> str:
    header, rows = ranking_table(sweep)
    failed = [f"\n{run_id} failed: {cause}" for run_id, cause in failures(sweep)]
    return "\n".join(
        [introduction(sweep), "", table([header, *rows]), *(f"\n{doubt}" for doubt in doubts(sweep)), *failed]
    )


def short_keys(sweep: Sweep) -> list[str]:
    names = {key: key.rpartition(".")[2] for key in sweep.plan.search}
    return [name if list(names.values()).count(name) == 1 else key for key, name in names.items()]


def value_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if isinstance(value, str) else json.dumps(value)


def _cells(sweep: Sweep, candidate: Candidate) -> list[str]:
    numbers = candidate.mean, candidate.standard_error, min(candidate.scores.values(), default=None)
    scored = f"{len(candidate.scores)} of {len(sweep.plan.seeds)} seeds scored"
    states = {
        "complete": "complete",
        "stopped": f"stopped at step {candidate.stopped_at or 0:,}",
        "failed": f"failed, {scored}",
        "unfinished": f"unfinished, {scored}",
    }
    return [
        str(candidate.number),
        *(ABSENT if number is None else f"{number:.3f}" for number in numbers),
        *(value_text(candidate.values[key]) for key in sweep.plan.search),
        states[sweep.state(candidate)],
    ]
