"""Groups the headlines that are near-duplicates of one another, in near-linear time.

Each headline gets signatures: hashes of its words with one or two left out. Twins share one, so no
two headlines are ever compared. Without case, spacing and punctuation, twins match in one of
three ways: without a short tail such as `- Reuters`; in any order, without one word of each; or in
any order, without their function words and two more words of each.
"""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from competition.data.humicroedit import headline_key

MOST_TWINS = 16
_HEAD_WORDS, _TAIL_WORDS = 3, 5
# Leaving out two words costs the square of the length.
_LONGEST_REWORDED = 24
_TAIL_START = re.compile(r"[-–—|(\[]")
_WORD_BREAK = re.compile(r"[\s\-–—|/]+")
_LOOSE_CLITIC = re.compile(r" (?=(?:n't|'s|'re|'ve|'ll|'d|'m)\b)")
_FUNCTION_WORD = re.compile(
    "an?|the|and|or|of|in|on|at|to|for|by|with|from|as|is|are|was|were|be|ha[sd]|have|its?|that"
)

Signatures = Iterator[tuple[np.ndarray, np.ndarray]]


def twin_keys(texts: Iterable[str], most: int = MOST_TWINS) -> dict[str, str]:
    """For each text, the first `headline_key` of its group, whatever the order of the texts.

    More than `most` headlines that resemble each other, or over half of all, fill a template and
    are not copies of one story. They are grouped again by a stricter rule.
    """
    key_of = {text: headline_key(text) for text in set(texts)}
    keys = sorted(set(key_of.values()))
    number = {key: at for at, key in enumerate(keys)}
    bare = functools.cache(headline_key)

    def words_of(text: str) -> list[str]:
        tokens = _WORD_BREAK.split(_LOOSE_CLITIC.sub("", text.lower()))
        return list(filter(None, map(bare, tokens)))

    heads, whole = [], []
    for text, key in key_of.items():
        words = words_of(text)
        whole.append((number[key], words))
        heads.append((number[key], [key]))
        for cut in list(_TAIL_START.finditer(text))[-_TAIL_WORDS:]:
            head = words_of(text[: cut.start()])
            tail = len(words) - len(head)
            # Without a space before it, the mark may be a hyphen in the middle of the headline.
            spaced = text[: cut.start()].endswith(" ")
            if len(head) >= _HEAD_WORDS and tail <= _TAIL_WORDS and (spaced or tail < len(head)):
                heads.append((number[key], ["".join(head)]))
                if spaced:
                    whole.append((number[key], head))
    content = [(at, list(itertools.filterfalse(_FUNCTION_WORD.fullmatch, w))) for at, w in whole]

    half = max(4, len(keys) // 2)
    rules = [
        (_signatures(heads, left_out=0, shared=1), half),
        (_signatures(whole, left_out=1, shared=4), min(most, half)),
        (_signatures(content, left_out=2, shared=5), min(most, half)),
    ]
    first = np.arange(len(keys))
    for signatures, limit in rules:
        linked = _joined(first, signatures)
        first = np.where(np.bincount(linked)[linked] <= limit, linked, first)
    return {text: keys[first[number[key]]] for text, key in key_of.items()}


def joined_groups(keys: pd.Series, groups: pd.Series) -> pd.Series:
    """Rows that share a key, or a group that is not blank, get the first of their keys."""
    codes, names = pd.factorize(keys, sort=True)
    named = (groups != "").to_numpy()
    links = [(codes[named], pd.factorize(groups)[0][named])] if named.any() else []
    return pd.Series(names[_joined(np.arange(len(names)), iter(links))[codes]], keys.index)


def _signatures(bags: list[tuple[int, list[str]]], left_out: int, shared: int) -> Signatures:
    """Owners and the hashes of their words without up to `left_out`, while `shared` remain."""
    by_length = defaultdict(list)
    for owner, words in bags:
        by_length[len(words)].append((owner, words))
    for length, rows in by_length.items():
        spare = min(left_out if length <= _LONGEST_REWORDED else 1, length - shared)
        if spare < 0:
            continue
        owners = np.array([owner for owner, _ in rows])
        flat = np.array([word for _, words in rows for word in words], dtype=object)
        hashes = pd.util.hash_array(flat).reshape(-1, length)
        for count in range(spare + 1):
            gone = np.array(list(itertools.combinations(range(length), count)), dtype=int)
            rest = hashes.sum(axis=1, keepdims=True) - hashes[:, gone].sum(axis=2)
            yield owners.repeat(len(gone)), rest.ravel()


def _joined(first: np.ndarray, signatures: Signatures) -> np.ndarray:
    """The first member of each one's group, once those that share a signature are joined too."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not (found := list(signatures)):
        return first
    owners, hashes = map(np.concatenate, zip(*found, strict=True))
    order = hashes.argsort()
    same = np.flatnonzero(np.diff(hashes[order]) == 0)
    starts = np.append(owners[order[same]], np.arange(len(first)))
    ends = np.append(owners[order[same + 1]], first)
    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(len(first), len(first)))
    groups = connected_components(links, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]
