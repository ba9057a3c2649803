"""One style for funny and serious headlines, and the verbs that the chunk tags mark."""

import re
import unicodedata

from competition.data.humicroedit import fix_text, headline_key

_STYLE = str.maketrans(
    dict.fromkeys('"`´‘’‚“”„«»′″', "'")
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff")
)
_REPEATED_MARK = re.compile(r"(['!?,-])\1+")
_EXTRA_SPACE = re.compile(r" (?=[,:;!?%]|\.(?!\d)|-|(?:n't|'s|'re|'ve|'ll|'d|'m)\b)|(?<=[$-]) ")
_LACKS_SPACE = re.compile(r"([,:;!?](?=[^\W\d])|:(?='\w))")
_CHUNK = re.compile(r"\[([A-Z]+) ([^\]]*)\]|([^\[]+)")


def normalise(text: str) -> str:
    """Lower case, with one kind of quote, dash and spacing, and no final punctuation.

    Players typed the serious headlines and editors the funny ones, so style gives the label away.
    """
    # One repair can uncover another, as in `&amp;QUOT;`.
    while (restyled := _restyle(text)) != text:
        text = restyled
    return text


def verb_indices(headline: str, chunks: str) -> tuple[int, ...] | None:
    """The words of `headline.split()` that start in a VP; None if `chunks` tags another text.

    The tagger split words differently (`wo n't`), so the two are aligned by their letters.
    """
    parts = [(tag, headline_key(inside or bare)) for tag, inside, bare in _CHUNK.findall(chunks)]
    words = [headline_key(word) for word in headline.split()]
    if "".join(letters for _, letters in parts) != "".join(words):
        return None
    tags = [tag for tag, letters in parts for _ in letters]
    verbs, start = [], 0
    for at, word in enumerate(words):
        if word and tags[start] == "VP":
            verbs.append(at)
        start += len(word)
    return tuple(verbs)


def _restyle(text: str) -> str:
    # A garbled no-break space leaves its first half behind when a cell is stripped.
    text = fix_text(text).removesuffix("Â")
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_STYLE))
    text = text.casefold().replace('"', "'").replace("`", "'")
    text = _LACKS_SPACE.sub(r"\1 ", _EXTRA_SPACE.sub("", _REPEATED_MARK.sub(r"\1", text)))
    body = text.rstrip(" .,:;!?-'")
    return body.lstrip() + ("'" if "'" in text[len(body) :] else "")
