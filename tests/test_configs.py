import pytest

from isbl_cli.errors import UserError
from isbl_cli.experiments.loading import load_experiment, shipped_names


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seedz": 3}, "unknown key 'seedz'. Did you mean 'seeds'"),
        ({"dataset": "MNIST"}, "Did you mean 'mnist'"),
        ({"methods": {"isbl": {"parms": {}}}}, "methods.isbl: unknown key 'parms'. Did you mean 'params'"),
        ({"methods": {"isbl": {"params": {"n_neighbours": 3}}}}, "Did you mean 'n_neighbors'"),
        ({"methods": {"isbl": {"grid": {"C": [1, -1]}}}}, "'C' parameter"),
        ({"methods": {"x": {"learner": "os.system"}}}, "unknown learner 'os.system'"),
        ({"methods": {"x": {"learner": "VotingClassifier"}}}, "cannot be built"),
        ({"methods": {"=cmd()": {"learner": "isbl"}}}, "a name may hold"),
        ({"n_labeled": [0]}, "n_labeled.0"),
        ({"n_labeled": None}, "either `n_labeled`"),
        ({"figures": {"f": {"title": "", "methods": ["isbll"]}}}, "Did you mean 'isbl'"),
        ({"figures": {"f": {"title": "", "methods": ["other"]}}}, "nothing to draw"),
        (
            {
                "methods": {"isbl": {"grid": {"C": [1, 2]}}},
                "figures": {"f": {"title": "", "methods": ["isbl"], "x": "C"}},
            },
            "nothing to draw.*sweep",
        ),
        ({"methods": {"isbl": {"sweep": {"C": [1, -1]}}}}, "'C' parameter"),
        ({"methods": {"isbl": {"sweep": {"C": [1, 1]}}}}, "a value twice"),
        (
            {"methods": {"BaggingClassifier": {"params": {"estimator": {"learner": "os.system"}}}}},
            "unknown learner",
        ),
        ({"dataset": ["digits", "digits"]}, "two data sets are called"),
        ({"dataset": ["digits", "mnsit"]}, "not one of mnist"),
        ({"dataset": ["https://example.org/a.csv"]}, "dataset.0: an address goes with its hash"),
        ({"dataset": [{"url": "file:///a.csv", "sha256": "0" * 64}]}, "must start with http"),
        ({"dataset": [{"path": "a.csv", "folder": "../up"}]}, "a name may hold"),
    ],
)
def test_mistake_names_the_file_and_the_cause(config, changes, message):
    with pytest.raises(UserError, match=f"tiny.yaml: .*{message}"):
        load_experiment(str(config(**changes)))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a config"),
        (b"seeds: 1\nseeds: 2", "line 2.*given twice"),
        (b"a:\n\tb: 1", "line 2"),
        (b"title: caf\xe9", "UTF-8"),
        (b"a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (b"a: &a [*a]", "not a usable config"),
        (BOMB.encode(), "more than 100,000 values"),
        pytest.param(b"a: &a " + b"x" * 500_000 + b"\nb: [" + b"*a," * 100 + b"]", "characters", id="long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_yaml(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_bytes(content)
    with pytest.raises(UserError, match=f"bad.yaml.*{message}"):
        load_experiment(str(tmp_path / "bad.yaml"))


def test_setting_changes_one_place_and_reads_exponents(config):
    methods = load_experiment(str(config()), ["methods.isbl.params.C=1e-3"]).config.methods
    assert methods["isbl"].params["C"] == 0.001
    assert "C" not in methods["bls"].params


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_methods_are_tuned_with_equal_effort(name):
    methods = load_experiment(name).config.methods.values()
    assert len({len(list(method.candidates())) for method in methods if method.grid}) <= 1
