"""The report's tables."""

from flarebench.reporting.findings import Findings
from flarebench.reporting.tables import comparisons, questions, scores, study
from flarebench.reporting.tables.table import Table

__all__ = ["Table", "all_tables"]


def all_tables(findings: Findings) -> dict[str, Table]:
    """By name, and only those that have rows."""
    analyses = findings.analyses
    tables = [
        comparisons.best(findings),
        comparisons.mean_gini(findings.overall),
        comparisons.gains(findings),
        comparisons.pairs(findings),
        scores.scores(analyses),
        scores.details(analyses),
        scores.ensembles(analyses),
        scores.baselines(analyses),
        scores.runs(findings.cohort),
        questions.strata(findings.strata),
        *(questions.gini_by_stratum(by, found) for by, found in findings.strata.items()),
        questions.mistakes(findings.mistakes),
        questions.reweighted(findings.reweighted),
        questions.settings(findings.trials),
        *study.study_tables(findings.cohort, analyses),
    ]
    return {table.name: table for table in tables if table}
