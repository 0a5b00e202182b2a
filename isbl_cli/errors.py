"""The error that the command line shows without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from unicodedata import category


class UserError(ValueError):
    """A mistake that the user can put right. The message names the cause and the remedy."""


def printable(text: str) -> str:
    r"""Control characters in a user's text are shown, not obeyed.

    >>> print(printable("\x1b[2Jcafé"))
    \x1b[2Jcafé
    """
    return "".join(
        c if c.isprintable() or category(c) == "Zs" or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text
    )


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the valid word nearest to a mistyped one.

    >>> nearest("seed", ["dataset", "seeds"])
    "Did you mean 'seeds'?"
    """
    by_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_case, n=1):
        return f"Did you mean {by_case[close[0]]!r}?"
    return f"Choose from: {', '.join(by_case.values())}."


def check_keys(owner: str, given: Iterable[str], accepted: Collection[str]) -> None:
    for key in given:
        if key not in accepted:
            raise UserError(f"{owner} has no parameter {key!r}. {nearest(key, accepted)}")
