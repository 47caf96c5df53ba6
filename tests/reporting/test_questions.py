"""What a referee asks: which overall, where it works, what it misses, and how it was chosen."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from flarebench.report import main
from flarebench.reporting.analysis import analyse
from flarebench.reporting.cohorts import narrow, read_cohorts
from flarebench.reporting.names import channel_label
from flarebench.reporting.report import build_report
from tests.helpers import read_csv, recipe, refused, trained
from tests.reporting.conftest import gini, held_out


def test_the_mean_gini_and_its_interval(cv_report, cross_validated):
    (section,) = cv_report.sections
    found = section.tables["mean_gini"].data.set_index(["channel", "model"])
    assert set(found.index.get_level_values("channel")) == {"94", "magnetogram", ""}
    rows = held_out(cross_validated, "magnetogram").query("scenario in ('c_vs_0', 'm_vs_c', 'm_vs_0')")
    ours = found.loc["magnetogram", "stats"]
    assert ours.gini == pytest.approx(np.mean([gini(part) for _, part in rows.groupby("scenario")]))

    rng, regions, means = np.random.default_rng(1), dict(list(rows.groupby("region"))), []
    for _ in range(60):
        drawn = pd.concat(regions[name] for name in rng.choice(list(regions), len(regions)))
        means.append(np.mean([gini(part) for _, part in drawn.groupby("scenario")]))
    assert (ours.gini_high - ours.gini_low) / (2 * 2.2) == pytest.approx(np.std(means), rel=0.35)
    gain = section.tables["gains"].data.set_index(["scenario", "channel", "over"]).gini_gain
    assert gain["mean", "magnetogram", "NOAA ridge"] == pytest.approx(ours.gini - found.gini["", "NOAA ridge"])
    assert f"{found.gini.iloc[0]:.2f}" in section.answer[1] and found.name.iloc[0] in section.answer[0]


def test_strata_divide_the_test_samples(cv_report, cross_validated):
    strata = cv_report.sections[0].tables["strata"].data.query("channel == 'magnetogram' and scenario == 'c_plus'")
    assert strata.groupby("by").samples.sum().to_dict() == {"year": 72, "longitude": 72, "flaring": 72}
    samples = read_csv(next(cross_validated.rglob("samples.csv")))[["id", "end", "longitude", "flared"]]
    rows = held_out(cross_validated, "magnetogram").query("scenario == 'c_plus'").merge(samples)
    parts = {
        "2013": rows.end.str.startswith("2013"),
        "within 45°": rows.longitude.abs() <= 45,
        "quiet": rows.flared == 0,
    }
    for name, inside in parts.items():
        (found,) = strata[strata.stratum == name].itertuples()
        assert (found.samples, found.gini) == (inside.sum(), pytest.approx(gini(rows[inside])))


def test_the_worst_mistakes_are_mistakes(cv_report, cross_validated):
    (section,) = cv_report.sections
    mistakes = section.tables["mistakes"].data
    for (scenario, channel, kind), found in mistakes.groupby(["scenario", "channel", "kind"]):
        rows = held_out(cross_validated, channel).query(f"scenario == {scenario!r} and label != forecast")
        rows = rows[rows.label == (kind == "miss")]
        assert set(found.id) <= set(rows.id) and found.region.is_unique
        assert found.probability.iloc[0] == pytest.approx(rows.probability.agg("min" if kind == "miss" else "max"))
    assert section.plots["gallery"].figure.axes[0].images[0].get_array().shape == (256, 256)
    heading = section.plots["gallery"].figure.subfigs[0].get_suptitle()
    assert any(f"{flux:.1e} W/m²" in heading for flux in mistakes.peak_flux)


def test_settings_are_chosen_on_validation_scores(pack, tmp_path):
    folders = [trained(pack, tmp_path, recipe=recipe(lr=lr), epochs=1) for lr in (0.001, 0.002)]
    tested = [folder.read_result()["test"]["m_vs_0"]["gini"] for folder in folders]
    worse = int(np.argmin(tested))
    for k, folder in enumerate(folders):  # the one that is worse on the test split wins on validation
        result = folder.read_result()
        result["validation"]["m_vs_0"]["gini"] = 0.9 if k == worse else 0.1
        folder.result.write_text(json.dumps(result))
    (section,) = build_report(tmp_path).sections
    chosen = f"resnet18 lr=0.00{worse + 1}"
    assert section.tables["settings"].data[["model", "chosen"]].to_numpy().tolist()[0] == [chosen, True]
    assert section.tables["scores"].data.gini_rank.tolist() == ["best", "not chosen"]
    assert section.tables["scores"].data.model[0] == chosen and f"ResNet-18 (lr=0.00{worse + 1})" in section.answer[0]
    assert not any("test" in column for column in section.tables["settings"].data)


@pytest.mark.parametrize("split, chosen", [("official", "lr=0.002"), ("cv", "lr=0.001")])
def test_settings_are_compared_on_the_folds_that_they_share(split, chosen, pack, tmp_path):
    for lr, fold, validation_gini in [(0.001, 0, 0.3), (0.001, 1, 0.99), (0.002, 0, 0.5)]:
        folder = trained(pack, tmp_path, "core", recipe=recipe(lr=lr), epochs=1, fold=fold, split=split)
        result = folder.read_result()
        result["validation"]["m_vs_0"]["gini"] = validation_gini
        folder.result.write_text(json.dumps(result))
    (section,) = build_report(tmp_path).sections
    assert chosen in section.answer[0] and ("lack of folds" in section.answer[-1]) == (split == "cv")
    assert sorted(section.tables["settings"].data.validation_gini) == [0.3, 0.5]


def test_models_without_pixels_have_labels_of_their_own(noaa_pack, tmp_path):
    for model, scenario in [("stats", "joint"), ("stats", "m_vs_0"), ("physical", "joint")]:
        trained(noaa_pack, tmp_path, model, channel="noaa", scenario=scenario)
    labels = {group.name.label.removesuffix(", NOAA reports") for group in read_cohorts(tmp_path)[0][0].groups}
    assert labels == {"Ridge regression", "Ridge regression (joint)", "Strong ridge regression"}


def test_darkening_marks_only_what_it_changes(pack, tmp_path):
    for channel in ("94", "magnetogram"):
        trained(pack, tmp_path, "stats", channel=channel, darkening="raw")
    assert read_cohorts(tmp_path)[0][0].models == ["stats"]
    trained(pack, tmp_path, "stats", darkening="corrected")
    (analysis,) = analyse(read_cohorts(tmp_path)[0][0])
    assert {scored.entry.name.label for scored in analysis.compared if scored.entry.chosen} == {
        "Pixel statistics, 94 Å",
        "Pixel statistics (uncorrected), 94 Å",
        "Pixel statistics, magnetogram",
    }


def test_users_choose_the_models_and_their_names(sweep):
    def labels(*only, **names):
        return {group.name.label for group in narrow(read_cohorts(sweep[0])[0], only, names)[0].groups}

    assert labels("94") == {"ResNet-18, 94 Å", "Pixel statistics, 94 Å"}
    assert labels("211 RES*", "94 stats", stats="Mean", **{"211": "Fe XIV"}) == {"ResNet-18, Fe XIV", "Mean, 94 Å"}
    assert channel_label("94+131+magnetogram+noaa") == "94 + 131 Å + magnetogram + NOAA reports"


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("--only vgg", "matches nothing"),
        ("--name vgg VGG", "no model or channel"),
        ("--name stats A --name resnet18 A", "its own label"),
        ("--name stats ResNet-18", "its own label"),
        ("--by yaer", "Did you mean year"),
        ("--by longitude", "needs NOAA's reports"),
        ("--event-rate 0.03", "m_plus=0.035"),
        ("--event-rate m_vs_0=3.5", "between 0 and 1"),
        ("--event-rate m_plus=0.03", "Choose from: m_vs_0"),
        ("--data nowhere", "not a pack of these runs"),
    ],
)
def test_what_cant_be_answered_is_refused(arguments, message, sweep, tmp_path):
    assert message in refused(main, sweep[0], "--out", tmp_path, *arguments.split()) and not list(tmp_path.iterdir())


def test_a_pack_that_has_moved_is_named_or_done_without(pack, tmp_path):
    trained(shutil.copytree(pack, tmp_path / "pack"), tmp_path / "runs", "stats")
    (tmp_path / "pack").rename(tmp_path / "moved")
    assert read_cohorts(tmp_path / "runs")[0][0].pack is None
    assert read_cohorts(tmp_path / "runs", tmp_path / "moved")[0][0].pack.path == tmp_path / "moved"
    assert "gallery" not in build_report(tmp_path / "runs").sections[0].plots
