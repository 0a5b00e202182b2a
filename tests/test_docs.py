"""The manual's offline examples run, and its accuracies are those of the reference results."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from isbl_cli.experiments.config import Config
from isbl_cli.experiments.loading import load_experiment, shipped_names
from isbl_cli.results import read_results

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "results" / "reference"
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?ms)^```(sh|python|yaml)\n(.*?)^```")
# A table of accuracies follows a comment that names its experiment and test set.
ACCURACIES = re.compile(r"<!-- accuracy: (\S+) (\S+) -->\n((?:\|.*\n)+)")


def having(pattern):
    pages = [page for page in PAGES if pattern.search(page.read_text(encoding="utf-8"))]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@having(EXAMPLE)
def test_examples_run(page, isbl, request):
    if page.name == "review-queue.md":
        Path("data").symlink_to(request.getfixturevalue("public_data"))
    if page.name == "README.md":  # its commands speak of the reader's own files
        table = load_iris(as_frame=True).frame.rename(columns={"target": "kind"})
        table[1::2].to_csv("tomorrow.csv", index=False)
        table.loc[1::2, "kind"] = None
        table.to_csv("flows.csv", index=False)
    for language, code in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, {})
        elif language == "yaml":
            Path("mine.yaml").write_text(code)
        else:
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "isbl"
                isbl(*arguments)
                if "to-label.csv" in arguments and page.name == "README.md" and "suggest" in arguments:
                    pd.read_csv("to-label.csv").assign(kind=0).to_csv("to-label.csv", index=False)


@having(ACCURACIES)
def test_accuracies_are_the_reference_ones(page):
    for experiment, test_set, table in ACCURACIES.findall(page.read_text(encoding="utf-8")):
        results = read_results(REFERENCE / experiment)
        runs = results.runs[results.runs["test_set"] == test_set]
        means = runs.groupby(["method", "n_labeled"])["accuracy"].mean()
        (_, *counts), _, *rows = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        for name, *cells in rows:
            method = re.search("`(.+)`", name)
            values = means[method[1]] if method else results.published[name]
            for count, cell in zip(counts, cells, strict=True):
                if cell:
                    assert cell.split()[0] == f"{100 * values[int(count.replace(',', ''))]:.2f}", (
                        name,
                        count,
                    )


@pytest.mark.parametrize("name", shipped_names())
def test_reference_results_are_whole_and_of_the_shipped_config(name):
    results, config = read_results(REFERENCE / name), load_experiment(name).with_reference_seeds().config
    assert results.runs["fit_id"].nunique() == results.manifest["n_fits"]
    assert Config.model_validate(results.config).model_dump(exclude={"minutes"}) == config.model_dump(
        exclude={"minutes"}
    )


def test_a_fresh_clone_redraws_the_reference_results(isbl):
    shutil.copytree(REFERENCE, "results/reference", ignore=shutil.ignore_patterns("*.png", "claims.csv"))
    isbl("report")
    page = Path("results/report.html").read_text(encoding="utf-8")
    assert all(f'id="{name}"' in page for name in shipped_names())
    for path in REFERENCE.glob("*/claims.csv"):
        redrawn = pd.read_csv(Path("results/reference", path.parent.name, path.name))
        pd.testing.assert_frame_equal(redrawn, pd.read_csv(path))


@pytest.mark.parametrize("name", [path.stem for path in sorted(REFERENCE.glob("tuning/*.csv"))])
def test_configs_hold_the_winners_of_tuning(name):
    methods = load_experiment(name).config.methods
    for method, scores in pd.read_csv(REFERENCE / "tuning" / f"{name}.csv").groupby("method"):
        winner = json.loads(scores["settings"].iloc[0])
        assert len(scores) == len(list(methods[method].candidates()))
        assert {key: methods[method].params[key] for key in winner} == winner, method


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
