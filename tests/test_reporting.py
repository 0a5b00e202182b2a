import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from isbl_cli.experiments.config import Config
from isbl_cli.experiments.loading import load_experiment
from isbl_cli.reporting.summary import estimate
from isbl_cli.reporting.verdicts import judge_claims
from isbl_cli.results import Results

FOLDER = Path("results/tiny")
SEED_EFFECT = np.array([-0.05, 0.0, 0.05, 0.02, -0.02])  # far larger than the gaps, so pairing matters
NOISE = np.array([1, -1, 0, 1, -1]) * 0.001
ACCURACY = {
    ("isbl", 40): 0.82 + SEED_EFFECT + NOISE,
    ("isbl", 100): 0.90 + SEED_EFFECT + NOISE,
    ("bls", 40): 0.80 + SEED_EFFECT,
    ("bls", 100): 0.90 + SEED_EFFECT,
}


@pytest.fixture
def judge(config):
    def verdict(claim, keep="seed >= 0", dataset="digits"):
        published = {"low": {40: 0.5, 100: 0.5}, "high": {40: 0.5, 100: 0.99}, "near": {40: 0.82}}
        paper = {"title": "", "dataset": "digits", "published": published, "claims": [{"text": ""} | claim]}
        settings = load_experiment(str(config(paper=paper))).config.model_dump(mode="json")
        runs = pd.DataFrame(
            {
                "method": method,
                "n_labeled": n,
                "seed": seed,
                "accuracy": value,
                "test_set": "test",
                "dataset": dataset,
            }
            | {"fit_seconds": {"isbl": 2.0, "bls": 1.0}[method] + NOISE[seed]}
            for (method, n), values in ACCURACY.items()
            for seed, value in enumerate(values)
        )
        return judge_claims(Results(FOLDER, {"config": settings, "dataset": dataset}, runs.query(keep)))[0]

    return verdict


def beats(a="isbl", b="bls", **more):
    return {"kind": "beats", "a": a, "b": b, "margin": 0} | more


def figure(published, **more):
    return {"kind": "figure", "method": "isbl", "published": published, "margin": 0.001} | more


def gaps(first, second, **more):
    gap = {"a": "isbl", "b": "bls"}
    than = gap | {"n_labeled": [second]} | more
    return {"kind": "larger-gap", "gap": gap | {"n_labeled": [first]}, "than": than, "margin": 0.005}


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (beats(n_labeled=[40]), "reproduced"),
        (beats(), "no difference"),
        (beats(margin=0.0201, n_labeled=[40]), "inconclusive"),
        (beats(margin=0.005), "not reproduced"),
        (beats("bls", "isbl"), "not reproduced"),
        (beats("bls", "isbl", metric="fit_seconds", margin=0.5), "reproduced"),
        (beats("bls", "isbl", metric="fit_seconds", margin=1.5), "not reproduced"),
        (beats(kind="matches", n_labeled=[100], margin=0.005), "reproduced"),
        (beats(kind="matches", margin=0.005), "not reproduced"),
        (figure("low", or_better=True), "reproduced"),
        (figure("low"), "not reproduced"),
        (figure("high", or_better=True), "not reproduced"),
        (figure("near"), "inconclusive"),
        ({"kind": "rises", "method": "isbl", "margin": 0.01}, "reproduced"),
        ({"kind": "falls", "method": "isbl", "margin": 0.01}, "not reproduced"),
        ({"kind": "flat", "method": "isbl", "margin": 0.01}, "not reproduced"),
        ({"kind": "flat", "method": "isbl", "metric": "fit_seconds", "margin": 0.01}, "reproduced"),
        (gaps(40, 100), "reproduced"),
        (gaps(100, 40), "not reproduced"),
        (gaps(40, 100, experiment="absent"), "not tested"),
        (beats(b="lapsvm"), "not tested"),
        (beats(n_labeled=[7]), "not tested"),
        ({"kind": "untested", "reason": "No experiment."}, "not tested"),
    ],
)
def test_verdicts(judge, claim, expected):
    assert judge(claim).verdict == expected


def test_too_little_evidence_never_reproduces(judge):
    assert judge(beats(n_labeled=[40]), keep="seed == 0").verdict == "inconclusive"
    assert judge(beats(), keep="n_labeled == 40").verdict == "inconclusive"
    assert judge(beats(n_labeled=[40]), dataset="digits-modified").verdict == "not tested"


def test_share_of_a_published_gain(judge):
    assert "50% of the published +4.00" in judge(beats(n_labeled=[40], published_gap=0.04)).evidence


def test_interval_is_students():
    values = ACCURACY["isbl", 40]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(pd.Series(values)) == pytest.approx((values.mean(), *expected))


def test_report_redraws_from_the_result_files_and_keeps_text_as_text(isbl, config):
    text = "=1+1 <script>alert(1)</script> $\\x$ [/b]"
    path = config(title=text, paper={"title": text, "dataset": "digits", "claims": [beats(text=text)]})
    isbl("run", path)
    path.unlink()
    derived = {p: p.read_bytes() for p in FOLDER.glob("[!.]*") if p.name not in ("runs.csv", "manifest.json")}
    for file in derived:
        file.unlink()
    assert text in isbl("report").out
    assert {file: file.read_bytes() for file in derived} == derived
    assert pd.read_csv(FOLDER / "claims.csv")["claim"][0] == f"'{text}"
    page = Path("results/report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_report_names_the_damaged_file(isbl, config):
    assert "no runs.csv" in isbl("report", fails=True).err
    isbl("run", config(seeds=1))
    runs, manifest = (FOLDER / "runs.csv").read_text(), json.loads((FOLDER / "manifest.json").read_text())
    for content in ["", runs[:-150], runs.replace(",", ";"), runs + runs.splitlines()[1]]:
        (FOLDER / "runs.csv").write_text(content)
        assert "runs.csv is damaged" in isbl("report", fails=True).err
    (FOLDER / "runs.csv").write_text(runs)
    for content, cause in [
        ("{", "damaged"),
        (json.dumps(manifest | {"format_version": 99}), "newer release"),
    ]:
        (FOLDER / "manifest.json").write_text(content)
        assert cause in isbl("report", fails=True).err


def test_no_difference_needs_a_narrow_interval(judge, monkeypatch):
    assert judge(beats(n_labeled=[100])).verdict == "no difference"
    monkeypatch.setitem(ACCURACY, ("isbl", 100), 0.90 + SEED_EFFECT + 5 * NOISE)
    assert judge(beats(n_labeled=[100])).verdict == "inconclusive"


def test_evidence_is_the_figure_that_decides(judge, monkeypatch):
    monkeypatch.setitem(ACCURACY, ("isbl", 200), ACCURACY["isbl", 100] + NOISE)
    rises = {"kind": "rises", "method": "isbl", "margin": 0.01, "n_labeled": [40, 100, 200]}
    verdict = judge(rises)
    assert verdict.verdict == "reproduced"
    assert "from 40 to 200 labels: +8.00 points (+7.88 to +8.12); must be above +1.00" in verdict.evidence
    monkeypatch.setitem(ACCURACY, ("isbl", 200), ACCURACY["isbl", 100] - 0.03)
    assert "from 100 to 200 labels: -3.00" in judge(rises).evidence


def test_sweep_latex_and_the_opening_lines(isbl, config):
    methods = {
        "laprr": {"sweep": {"gamma": [0.01, 1, 100]}},
        "chance": {"learner": "DummyClassifier", "title": "Guess"},
    }
    claims = [beats("laprr", "chance", text="A", topic="it learns"), beats("chance", "laprr", text="B.")]
    isbl(
        "run",
        config(methods=methods, n_labeled=[100], paper={"title": "", "dataset": "digits", "claims": claims}),
    )
    accuracy = pd.read_csv(FOLDER / "summary.csv").set_index("method")["accuracy"]
    assert accuracy["laprr@gamma=1"] == accuracy["laprr"] > accuracy["laprr@gamma=100"]
    drawing = (FOLDER / "sweep-gamma.svg").read_text()
    assert "LapRR, 100 labels" in drawing and "bars are 95% intervals" in drawing
    places = [float(re.search(rf'x="([\d.]+)"[^>]*>{tick}<', drawing)[1]) for tick in ("0.01", "1", "100")]
    assert places[1] == pytest.approx((places[0] + places[2]) / 2, abs=0.01)
    latex = (FOLDER / "tables.tex").read_text().split(r"\end{table}")[0]
    assert r"\label{tab:tiny:accuracy-held-out}" in latex
    assert re.findall(r"(?m)^(.*) & \\textbf", latex) == ["LapRR", "LapRR, gamma=1"]
    isbl("report")
    opening = Path("results/report.html").read_text().split("<nav>")[0]
    assert "Held:</i> it learns." in opening and "Did not hold:</i> B." in opening


def test_version_1_results_open_whole(isbl):
    stored = Path(__file__).parent / "version-1-results"
    shutil.copytree(stored, "results")
    isbl("report")
    for folder in stored.iterdir():
        redrawn = Path("results", folder.name)
        pd.testing.assert_frame_equal(
            pd.read_csv(redrawn / "summary.csv"), pd.read_csv(folder / "summary.csv")
        )
        assert (redrawn / "manifest.json").read_bytes() == (folder / "manifest.json").read_bytes()
        config = json.loads((folder / "manifest.json").read_bytes())["config"]
        assert all((redrawn / f"{name}.png").exists() for name in config["figures"])
        assert len(pd.read_csv(redrawn / "claims.csv")) == len(config["paper"]["claims"])
        Config.model_validate(config)
