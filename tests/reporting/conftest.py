import shutil

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from data_prep import demo
from data_prep.__main__ import main as pack_command
from flarebench.reporting.report import build_report
from flarebench.reporting.request import Request
from tests.helpers import read_csv, trained


@pytest.fixture(scope="session")
def cross_validated(tree, pack, tmp_path_factory):
    home = tmp_path_factory.mktemp("cv")
    own = shutil.copytree(pack, home / "pack")
    demo.generate_reports(tree, home / "noaa")
    pack_command([str(tree), "--out", str(own), "--channels", "noaa", "--noaa", str(home / "noaa")])
    for channel, folds in (("94", 5), ("magnetogram", 5), ("211", 2)):
        for fold in range(folds):
            trained(own, home / "runs", "stats", channel=channel, scenario="joint", split="cv", fold=fold)
    return home / "runs"


@pytest.fixture(scope="session")
def cv_report(cross_validated):
    return build_report(cross_validated, Request(by=["year", "longitude", "flaring"], event_rates={"m_plus": 0.05}))


def held_out(runs, channel):
    return pd.concat(map(read_csv, runs.glob(f"joint/{channel}/*/*/predictions.csv"))).query("split == 'test'")


def gini(rows):
    return 2 * roc_auc_score(rows.label, rows.probability) - 1
