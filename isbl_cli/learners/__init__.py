"""scikit-learn estimators and their mathematics."""

from isbl_cli.learners.core.folds import LabeledKFold
from isbl_cli.learners.graph.selection import suggest_rows
from isbl_cli.learners.papers.boosted import BoostedIntensionalClassifier
from isbl_cli.learners.papers.broad import BLSClassifier, ISBLClassifier
from isbl_cli.learners.papers.kernel import LapRRClassifier, LapSVMClassifier
from isbl_cli.learners.plus.classifier import ISBLPlusClassifier

__all__ = [
    "BLSClassifier",
    "BoostedIntensionalClassifier",
    "ISBLClassifier",
    "ISBLPlusClassifier",
    "LabeledKFold",
    "LapRRClassifier",
    "LapSVMClassifier",
    "suggest_rows",
]
