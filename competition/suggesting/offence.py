"""The words that are not suggested."""

import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from competition.files import read_json
from competition.suggesting.lexicon import lemmas

_LIST = "glin_profanity/data/dictionaries/english.json"
# Stems that the list lacks. A group of people, or a crime against one, is no punch line either.
_SEXUAL = re.compile(
    r"masturbat|whore|prostitut|erection|foreskin|sperm|horny|crotch|breast|testic|scrot|vagin|"
    r"ejaculat|genital|condoms?$|brothel|stripper|molest|p(a)?edophil|(homo|trans|bi)?sexual|"
    r"sex(y|ting)?$|porn|erotic|arous|orgasm|org(y|ies)$|peni(s|le)|nud(e|ity)|naked|virgin(ity|s)?$|"
    r"rap(e[ds]?|ing|ists?)$|incest|grop(e|ing)|seduc|pervert|hooker|pimp|fetish|sod$|sodom"
)
_HURTFUL = re.compile(
    r"(gay|lesbian|queer|black|white|jew|muslim|(im)?migrant|refugee|midget|dwarf|slave)s?$|piss|"
    r"transgender|homo$|cripple|retard|gyps|autis|genocid|holocaust|lynch|suicid|"
    r"crap|pricks?$|damn|colou?red$|disabled$|handicapped|slavery"
)
_MINORS = (
    "adolescent baby boy child childhood daughter girl infant juvenile kid kindergarten minor "
    "newborn preschool pupil schoolgirl son student teen teenage teenager toddler underage young "
    "youngster youth"
)


def is_offensive(word: str) -> bool:
    return not _listed().isdisjoint(lemmas(word)) or bool(
        _SEXUAL.match(word) or _HURTFUL.match(word)
    )


def unfit_beside(text: str) -> list[str]:
    """The lemmas that are harmless alone, and never go into this text: children, beside sex."""
    is_coarse = any(_SEXUAL.match(word) or word in _listed() for word in _words(text))
    return _MINORS.split() if is_coarse else []


def names_children(text: str) -> bool:
    return any(lemma in _MINORS.split() for word in _words(text) for lemma in lemmas(word))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@cache
def _listed() -> frozenset[str]:
    return frozenset(
        read_json(Path(str(distribution("glin-profanity").locate_file(_LIST))))["words"]
    )
