"""The answer that a report leads with, in words."""

from flarebench.models.settings import STATS
from flarebench.reporting.findings import Findings
from flarebench.reporting.ranking import Ranking
from flarebench.verification.bootstrap import MIN_REGIONS


def answer(findings: Findings) -> list[str]:
    """Who is best, whether that is established, and whether it beats the strongest baseline."""
    ranking, first = findings.headline, findings.analyses[0]
    score = f"mean Gini over {findings.overall.scenarios}" if findings.overall else f"Gini for {first.title}"
    among = f"The best of {len(ranking.chosen)} models" if len(ranking.chosen) > 1 else "The one model"
    sentences = [f"{among} is {ranking.best.name.label}.", f"Its {score} is {ranking.best.score}."]
    if not ranking.bootstrap.supported:
        events = ranking.bootstrap.positive_regions
        sentences.append(f"No difference can be tested: that takes {MIN_REGIONS} test regions of each class.")
        advice = "" if findings.cohort.result["split"] == "cv" else " split=cv 'fold=range(5)' tests every region."
        sentences.append(f"Here {events} have an event.{advice}")
    elif len(ranking.chosen) > 1:
        sentences.append(_ties(ranking))
    sentences.append(_against_baseline(ranking))
    methods = {each.name.method for analysis in findings.analyses for each in analysis.ranking.chosen}
    if others := len(methods) - len(ranking.chosen):
        sentences.append(f"{others} more can't be ranked so, for lack of a scenario; see each scenario's ranking.")
    if findings.trials:
        sentences.append("Where a model has several settings, the one with the best validation Gini stands for it.")
    if lacking := sum(trial.lacks_folds for trial in findings.trials):
        sentences.append(f"Of the settings, {lacking} could not be chosen, for lack of folds.")
    return sentences


def remarks(findings: Findings) -> list[str]:
    """What else a reader has to know to read the scores."""
    lines = [outsider.note for outsider in findings.outsiders]
    narrowed = [each for each in findings.analyses if each.narrowed]
    if narrowed:
        counts = ", ".join(f"{len(each.best.samples)} of {each.tested} for {each.title}" for each in narrowed)
        lines.append(f"All are scored on the test samples that the outside forecasts also have: {counts}.")
    for outsider in findings.outsiders:
        used = {each.scenario for each in findings.analyses if outsider.name in {e.name for e in each.entries}}
        if unused := sorted(set(outsider.rows.scenario) - used):
            lines.append(f"{outsider.name.label} shares no test sample with the runs in {', '.join(unused)}.")
    return lines


def missing(findings: Findings) -> list[str]:
    lines, groups = findings.cohort.gaps(), findings.cohort.groups
    if not any(group.name.base == STATS for group in groups) and any(group.result["recipe"] for group in groups):
        lines.append("the baseline that shows what a network adds; run the same sweep with model=stats")
    return lines


def _ties(ranking: Ranking) -> str:
    tied, others = ranking.tied, len(ranking.chosen) - 1
    if not tied:
        return "It is significantly ahead of " + ("the other." if others == 1 else "all the others.")
    if len(tied) == 1:
        return f"It can't be told from {tied[0].name.label}" + ("." if others == 1 else ", and is ahead of the rest.")
    if len(tied) == others:
        return "It can't be told from any of the others."
    return f"It can't be told from {len(tied)} of the others, and is ahead of {others - len(tied)}."


def _against_baseline(ranking: Ranking) -> str:
    baseline = ranking.baselines[0]
    gain = ranking.gain(ranking.best.name, baseline.name)
    sentence = f"The strongest baseline without images, {baseline.name.label}, has {baseline.score}"
    if not ranking.bootstrap.supported:
        return f"{sentence}."
    if not gain.excludes_zero:
        return f"{sentence}; the gain over it, {gain}, is not significant."
    return f"{sentence}; the gain over it is {gain}." if gain.value > 0 else f"{sentence}, which is better."
