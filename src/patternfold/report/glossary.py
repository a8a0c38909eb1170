"""Puts each term's meaning where the term first appears."""

import re

from patternfold.report.model import Facts


class Glossary:
    """A key may list several terms, between commas."""

    def __init__(self, meanings: Facts) -> None:
        self._left = dict(meanings)

    def new_in(self, *texts: object) -> Facts:
        """The terms in some texts, and in those terms' meanings, that have not been explained yet."""
        text = " ".join(map(str, texts))
        found = {terms: meaning for terms, meaning in self._left.items() if _mentions(text, terms)}
        for terms in found:
            del self._left[terms]
        return found | self.new_in(*found.values()) if found else {}


def _mentions(text: str, terms: str) -> bool:
    either = "|".join(map(re.escape, terms.split(", ")))
    return bool(re.search(rf"\b({either})s?\b", text, re.IGNORECASE))
