"""From any text to the terms that are indexed and searched. No text is ever read as query syntax.

Terms are made here and not by FTS5, whose tokenizers split neither `camelCase` nor Chinese, and
because ranking needs the same terms in Python. A change to them needs a new `cache.VERSION`.
"""

import re
from itertools import chain

_STOP = """
a about after again all also am an and any anything are aren as at be because been before being both but by
can could couldn d did didn do does doesn doing don during each either else for from had hadn has hasn have
haven having he hello her here hers herself hey hi him himself his how i if in into is isn it its itself
just kind let likely ll m many me might much must my myself of oh ok okay on once onto or our ours please re
really s shall she should shouldn so some something such t than thank thanks that the their theirs them then
there these they this those though to too until us ve very via was wasn we were weren what when where
whether which while who whom whose why will with would wouldn yes yet you your yours yourself
"""
STOP = frozenset(_STOP.split())

_FORMS = """
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
child:children choose:chose,chosen come:came draw:drew,drawn drive:drove,driven eat:ate,eaten
fall:fell,fallen feel:felt find:found fly:flew,flown forget:forgot,forgotten freeze:froze,frozen
get:got,gotten give:gave,given go:went,gone,goes,going grow:grew,grown hang:hung hear:heard hide:hid,hidden
hold:held keep:kept know:knew,known lead:led lose:lost make:made mean:meant meet:met pay:paid person:people
rewrite:rewrote,rewritten run:ran say:said see:saw,seen sell:sold send:sent show:shown sing:sang,sung
sleep:slept speak:spoke,spoken spend:spent take:took,taken teach:taught tell:told think:thought
throw:threw,thrown use:used,uses,using win:won woman:women write:wrote,written
"""
_IRREGULAR = {form: row.partition(":")[0] for row in _FORMS.split() for form in row.split(":")[1].split(",")}

# An ending, what takes its place, and how many letters must stand before it.
_INFLECTED = (("ies", "y", 2), ("ied", "y", 2), ("ss", "ss", 1), ("us", "us", 2), ("s", "", 2))
_VERBAL = (("ing", "", 3), ("eed", "eed", 1), ("ed", "", 3))
_DERIVED = (
    *(("ization", "iz", 3), ("ification", "ify", 3), ("ation", "", 4), ("ate", "", 4), ("ment", "", 3)),
    *(("tion", "t", 3), ("sion", "s", 4), ("ness", "", 4), ("ful", "", 4), ("ive", "", 4), ("ity", "", 4)),
    *(("ance", "", 4), ("ence", "", 4), ("ure", "", 4), ("al", "", 5), ("er", "", 5), ("at", "", 4)),
)

# Scripts that put no space between words, or join particles to them: Thai, kana, Han and Hangul.
_UNSPACED = "([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+)"
_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))
_LONGEST = 48
_REMEMBERED = 100_000


def stem(word: str) -> str:
    """A light English stemmer: `cancelled`, `cancels` and `cancellation` meet."""
    word = _IRREGULAR.get(word, word)
    if len(word) < 4 or not (word.isascii() and word.isalpha()):
        return word
    for endings in (_INFLECTED, (("ly", "", 4),), _VERBAL, _DERIVED):
        for ending, instead, least in endings:
            if word.endswith(ending) and len(word) - len(ending) >= least:
                word = word[: -len(ending)] + instead
                break
    word = word[:-1] if len(word) > 3 and word[-1] in "ey" else word
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool(re.match(_UNSPACED, term))


def _name(word: str) -> list[str]:
    """The parts of an identifier, and the whole, so that `user_id` finds `userId`."""
    parts = word.split("_")
    if not (word[1:].islower() or word.isupper()):
        parts = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})", "_", word).split("_")
    parts = [part for part in map(str.casefold, parts) if part]
    found = [stem(part) for part in parts if part not in STOP]
    return [stem("".join(parts)), *found] if len(parts) > 1 else found


def _foreign(word: str) -> list[str]:
    import unicodedata

    found = []
    for index, piece in enumerate(re.split(_UNSPACED, unicodedata.normalize("NFKC", word))):
        if index % 2:
            pairs = [piece[at : at + 2] for at in range(len(piece) - 1)] or [piece]
            found += pairs + [sign for sign in piece if "\u3400" <= sign <= "\u9fff" and len(piece) > 1]
        else:
            bare = "".join(c for c in unicodedata.normalize("NFKD", piece) if unicodedata.category(c) != "Mn")
            found += [term for part in re.findall(r"\w+", bare) for term in _name(part[:_LONGEST])]
    return found


class _Terms(dict[bytes, tuple[str, ...]]):
    """Each word's terms. Indexing meets the same words again and again."""

    def __missing__(self, word: bytes) -> tuple[str, ...]:
        if len(self) > _REMEMBERED:
            self.clear()
        text = word.decode()
        self[word] = found = tuple(_name(text[:_LONGEST]) if word.isascii() else _foreign(text))
        return found


_terms_of = _Terms().__getitem__


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_SPACES).split()


def terms(text: str) -> list[str]:
    """In the order of the text, with repeats."""
    return list(chain.from_iterable(map(_terms_of, _words(text))))


def term_set(text: str) -> set[str]:
    return set(chain.from_iterable(map(_terms_of, set(_words(text)))))


def spellings(text: str) -> dict[str, str]:
    """Each term, in order, with the first word that gave it."""
    found: dict[str, str] = {}
    for word in dict.fromkeys(_words(text)):
        for term in _terms_of(word):
            found.setdefault(term, term if is_unspaced(term) else word.decode())
    return found


def likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


# Everyday words, and those in which any trouble is told. A small wiki lacks most of them, which would
# make them look rare.
PLAIN = frozenset(
    terms("""
add already always another ask back bad best better call case change check come complain correct customer
decline different down end error even ever every fail few find first fix get give go good happen help hold
issue keep know last later less like little long look lot make match may maybe more most need never new next
no not nothing now off old one only other out over own problem put refuse reject right same say see seem set
since still sure system take tell thing think three time try two unable up use user want way well without work
wrong
""")
)
