"""Say what each parameter may be, and check it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A set of allowed values, and its name in a message. `a | b` allows either."""

    wording: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.wording} or {other.wording}", lambda x: self.allows(x) or other.allows(x))


def number(wording: str, within: Callable[[Any], bool], kind: type = Real) -> Rule:
    return Rule(wording, lambda x: isinstance(x, kind) and not isinstance(x, bool) and within(x))


def integer(least: int) -> Rule:
    return number(f"an integer of at least {least}", lambda x: x >= least, Integral)


def one_of(*words: str) -> Rule:
    return Rule(" or ".join(map(repr, sorted(words))), lambda x: isinstance(x, str) and x in words)


COUNT = integer(1)
POSITIVE = number("a number above 0", lambda x: 0 < x < inf)
NOT_NEGATIVE = number("a number of at least 0", lambda x: 0 <= x < inf)
FLAG = Rule("True or False", lambda x: isinstance(x, bool | np.bool_))
DICT = Rule("a dict", lambda x: isinstance(x, dict))
NONE = Rule("None", lambda x: x is None)
SEED = (
    number("an integer from 0 to 2**32 - 1", lambda x: 0 <= x < 2**32, Integral)
    | Rule("a RandomState", lambda x: isinstance(x, np.random.RandomState))
    | NONE
)


def check_parameters(owner: object, rules: Mapping[str, Rule]) -> None:
    """Refuse the first attribute of `owner` that breaks its rule.

    >>> from sklearn.svm import SVC
    >>> check_parameters(SVC(gamma=-1), {"gamma": POSITIVE | one_of("scale")})
    Traceback (most recent call last):
    ValueError: The 'gamma' parameter of SVC must be a number above 0 or 'scale', not -1.
    """
    for name, rule in rules.items():
        if not rule.allows(value := getattr(owner, name)):
            raise ValueError(
                f"The {name!r} parameter of {type(owner).__name__} must be {rule.wording}, not {value!r}."
            )
