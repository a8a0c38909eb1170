"""Reasons in plain words, addressed to the user who gets the recommendation."""

from collections.abc import Mapping
from typing import Any

from patternfold.core.words import counted


def called(kind: str, name: object, title: str) -> str:
    """A title, or for want of one the kind and id: "item 318"."""
    return f"{kind} {title}" if title == str(name) else title


def chosen_with(item: object, title: str, rating: float, verb: str | None) -> str:
    """`verb` is what the users in a log did, and None for ratings."""
    words = f"often {verb or 'chosen'} with {called('item', item, title)}"
    return words if verb else f"{words}, which you rated {rating:g}"


def popular(n_likes: int, n_ratings: int, verb: str | None) -> str:
    if verb:
        return f"{verb} by {counted(int(n_ratings), 'user')}"
    return f"liked by {_so_many(n_likes, n_ratings, 'user')} who rated it"


def heaviest_vote(votes: list[dict[str, Any]]) -> str:
    return vote_in_words(votes[0]) if votes else "its average rating"


def own_rating(name: str, rating: float | None) -> str:
    return name if rating is None else f"your {rating:g} for {name}"


def vote_in_words(vote: Mapping[str, Any]) -> str:
    name, gap = called(vote["kind"], vote["neighbour"], vote["title"]), round(vote["offset"], 2)
    level = f"about {abs(gap):g} {'higher' if gap > 0 else 'lower'}" if gap else "about the same"
    counts = vote["n_shared"], vote["n_compared"]
    if vote["kind"] == "user":
        common = f"{_so_many(*counts, 'item')} you have in common"
        return f"{name} rated it {vote['rating']:g}, and you rate {level} on {common}"
    raters = f"{_so_many(*counts, 'user')} who rated both"
    return f"{own_rating(name, vote['rating'])}: {raters} put this one {level}"


def _so_many(part: int, whole: int, noun: str) -> str:
    everyone = f"the one {noun}" if whole == 1 else f"the {whole:,} {noun}s"
    if part < whole:
        return f"{part:,} of {everyone}" if part else f"none of {everyone}"
    return everyone if whole <= 2 else f"all {whole:,} {noun}s"
