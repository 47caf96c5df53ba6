"""What is asked of a report beyond its runs, and refusing what can't be answered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from data_prep.plumbing.errors import InputError, choose
from flarebench.reporting.baselines import BASELINES
from flarebench.reporting.cohorts import Cohort
from flarebench.reporting.names import Name, check_labels
from flarebench.reporting.outside import Outsider
from flarebench.reporting.strata import DIVISIONS, check_division
from flarebench.scoring.choices import as_number


@dataclass(frozen=True)
class Request:
    only: Sequence[str] = ()  # patterns
    labels: Mapping[str, str] = field(default_factory=dict)  # by the key of a model or channel
    outsiders: Sequence[Outsider] = ()
    by: Sequence[str] = ()
    event_rates: Mapping[str, float] = field(default_factory=dict)  # by scenario
    data: Path | None = None

    def check(self, cohorts: list[Cohort]) -> None:
        ours = [group.name for cohort in cohorts for group in cohort.groups]
        theirs = [outsider.name for outsider in self.outsiders]
        _check_distinct(theirs, [*ours, *BASELINES])
        check_labels(self.labels, ours + theirs)
        scenarios = dict.fromkeys(scenario for cohort in cohorts for scenario in cohort.scenarios)
        for scenario in self.event_rates:
            choose("--event-rate scenario", scenario, scenarios)
        if self.data and not any(cohort.pack and cohort.pack.path == self.data for cohort in cohorts):
            raise InputError(f"{self.data} is not a pack of these runs' samples. Give --data the one they trained on.")
        for cohort in cohorts:
            for by in self.by:
                check_division(by, cohort.samples)


def parse_divisions(texts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(choose("--by", by, DIVISIONS) for text in texts for by in text.split(",")))


def parse_event_rate(text: str) -> tuple[str, float]:
    """From `m_plus=0.035` or `m_plus=3.5%`."""
    scenario, _, typed = text.partition("=")
    rate = as_number(typed.removesuffix("%")) / (100 if typed.endswith("%") else 1)
    if not 0 < rate < 1:
        raise InputError(f"--event-rate {text} is not a scenario and a rate between 0 and 1. Write as m_plus=0.035.")
    return scenario.strip().lower(), rate


def _check_distinct(theirs: list[Name], ours: list[Name]) -> None:
    taken = {name.key for name in ours}
    for name in theirs:
        if name.key in taken:
            raise InputError(f"Two forecasters are named {name.key}. Rename the file that --with gives.")
        taken.add(name.key)
