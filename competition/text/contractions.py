"""Contractions written out, whether joined (`won't`) or tokenised (`wo n't`)."""

import re

_IRREGULAR = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
_ENDINGS = {"re": "are", "ve": "have", "ll": "will", "m": "am", "d": "would"}
_END = r"(?![\w'’-])"
_NEGATION = re.compile(rf"(?:\b({'|'.join(_IRREGULAR)}))? ?n['’]t\b", re.IGNORECASE)
_ENDING = re.compile(rf" ?['’]({'|'.join(_ENDINGS)}){_END}", re.IGNORECASE)
# After any other word, 's may be a possessive.
_IS_OR_US = re.compile(
    rf"\b(it|he|she|that|there|here|what|who|where|how|let) ?['’]s{_END}", re.IGNORECASE
)


def expand_contractions(text: str) -> str:
    if "'" not in text and "’" not in text:
        return text
    text = _NEGATION.sub(_negation, text)
    text = _ENDING.sub(lambda match: " " + _ENDINGS[match[1].lower()], text)
    return _IS_OR_US.sub(lambda m: m[1] + (" us" if m[1].lower() == "let" else " is"), text)


def _negation(match: re.Match[str]) -> str:
    stem = match[1] or ""
    verb = _IRREGULAR.get(stem.lower(), "")
    return f"{verb.capitalize() if stem[:1].isupper() else verb} not"
