"""A seed's fits share their label-free work, and each is charged for it."""

from pathlib import Path

from isbl_cli import LapRRClassifier, PatchEncoder
from isbl_cli.datasets import DataFolder, load_dataset
from isbl_cli.experiments import fitting, reuse
from isbl_cli.experiments.config import Config
from isbl_cli.experiments.splits import make_split


def test_shared_steps_run_once_and_count_in_every_fit(monkeypatch):
    seconds = []  # a clock that only these two steps move

    def costs(owner, name, cost):
        step = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: seconds.append(cost) or step(*args))

    costs(PatchEncoder, "fit", 100)
    costs(LapRRClassifier, "_study_rows", 10)
    for module in (fitting, reuse):
        monkeypatch.setattr(module, "perf_counter", lambda: sum(seconds))
    methods = {
        f"c{C}": {"learner": "laprr", "params": {"C": C}, "patches": {"n_centroids": 4}} for C in (1, 2)
    }
    config = Config(dataset="digits", n_rows=100, n_labeled=[20, 40], methods=methods)
    digits = load_dataset("digits", DataFolder(Path()))
    trial = fitting.Trial(config, digits, make_split(config, digits, 0))

    fits = [fit for method in config.methods.values() for fit in trial.fits(method, [20, 40])]
    assert seconds == [100, 10, 10]
    assert [(fit.learner.C, fit.seconds) for fit in fits] == [(1, 110), (1, 110), (2, 110), (2, 110)]
