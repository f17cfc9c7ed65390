"""Reading house numbers and street names, however they are spelled."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_SPELLINGS = """
    st street str strasse straat saint sankt sainte ste | av avenue ave avenida avda avinguda
    | rd road | bd boulevard blvd boul bulevar | dr drive doctor doktor | ln lane | ct court
    | pl place platz plaza plz piazza praca plein plac | sq square | ter terrace terr
    | pkwy parkway pky | hwy highway | expy expressway | cres crescent | cir circle | cl close
    | aly alley | trl trail | gdns gardens | mt mount | ft fort | jr junior | broadway bway
    | r rue rua | c calle carrer | ctra carretera | pso paseo | ch chemin | rte route
    | fg faubourg fbg | v via | vle viale | cso corso | ul ulica ulice ulitsa ул улица
    | g gatan gata gade gate gasse | n north | s south | e east | w west
    | ne northeast | nw northwest | se southeast | sw southwest
    | 1 first | 2 second | 3 third | 4 fourth | 5 fifth | 6 sixth | 7 seventh | 8 eighth
    | 9 ninth | 10 tenth | 11 eleventh | 12 twelfth
"""
_SHORTEST = {word: row.split()[0] for row in _SPELLINGS.split("|") for word in row.split()}
_PARTICLES = {"of", "the", "de", "del", "della", "di", "des", "du", "da", "do", "la", "le"}
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "\u0131": "i", "\u2013": "-"})
_UMLAUT = re.compile(r"(?<=[aou])e(?=\w)")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|er|eme|e|o|a)\b")
_JOINED_KIND = re.compile(r"(?<=\w{3})(strasse|straat|str|gasse|gatan|gade|gata|platz|plein)\b")
_UNIT = re.compile(r"(?:\b(?:suite|ste|unit|apt|floor|fl|shop|room)\b\.?|#) ?(?:\d\w*|[a-z]\d*)\b")
_NUMBER = r"(\d{1,6})(?: ?(?:bis|ter)|[a-z])?(?: ?- ?(\d{1,6})[a-z]?| 1/2|/\w+)?"
_NUMBER_FIRST = re.compile(rf"{_NUMBER},? ([^,]+)")
_NUMBER_LAST = re.compile(rf"([^,]*?[^\W\d][^,]*?),? (?:n[or]?[.°]? ?)?{_NUMBER}(?=[ ,]|$)")
_LONGEST_RANGE = 40
_MOST_CHARACTERS = 200
_MOST_WORDS = 6


class Address(NamedTuple):
    street: str
    """As `street_key` gives it."""
    low: int
    high: int
    """The ends of a range of house numbers, equal for one number and -1 for none."""


@lru_cache(maxsize=50_000)
def street_key(name: str) -> str:
    """A text that is the same for the usual spellings of one street's name.

    >>> street_key("West 27th Street") == street_key("W 27 ST")
    True
    >>> street_key("Münchner Straße") == street_key("Muenchnerstr.")
    True
    """
    text = _JOINED_KIND.sub(r" \1", _ORDINAL.sub("", _plain(name).replace("'", "")))
    words = (_SHORTEST.get(word, word) for word in re.findall(r"\w+", text))
    return " ".join(sorted(_UMLAUT.sub("", word) for word in words if word not in _PARTICLES))


@lru_cache(maxsize=50_000)
def house_numbers(text: str) -> tuple[tuple[int, int], ...]:
    """The ranges that a house number stands for. Letters are dropped.

    >>> house_numbers("12-16;20b")
    ((12, 16), (20, 20))
    """
    return tuple(_range(*found) for found in re.findall(_NUMBER, _plain(text)))


def readings(text: str) -> list[Address]:
    """The ways to read a line of address, the likeliest first. The map decides between them.

    >>> readings("Calle Mayor, 5, Madrid")[0]
    Address(street='c mayor', low=5, high=5)
    """
    parts = [part.strip() for part in _UNIT.sub("", _plain(text)).split(",") if part.strip()]
    found = []
    for start in range(min(len(parts), 3)):
        line = ", ".join(parts[start:])
        if first := _NUMBER_FIRST.match(line):
            # A town may follow the street with no comma between them.
            words, numbers = first[3].split()[:_MOST_WORDS], _range(first[1], first[2])
            for count in range(len(words), 0, -1):
                found.append(Address(street_key(" ".join(words[:count])), *numbers))
        if last := _NUMBER_LAST.match(line):
            found.append(Address(street_key(last[1]), *_range(last[2], last[3])))
        # A street's own name may hold a number, as dates do.
        if (final := _NUMBER_LAST.fullmatch(parts[start])) and last and final[1] != last[1]:
            found.append(Address(street_key(final[1]), *_range(final[2], final[3])))
    found = found or [Address(street_key(part), -1, -1) for part in parts[:1]]
    return [address for address in found if address.street]


def _range(first: str, last: str | None) -> tuple[int, int]:
    low = int(first)
    if not last:
        return low, low
    high = int(first[: -len(last)] + last)  # 120-24 is short for 120-124
    if 0 <= high - low <= _LONGEST_RANGE:
        return low, high
    # Some towns number a house by its block and then its place in the block, as in 37-02.
    return int(first + last), int(first + last)


def _plain(text: str) -> str:
    text = text[:_MOST_CHARACTERS]
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.casefold().replace("\u2019", "'"))
        text = "".join(c for c in letters if not unicodedata.combining(c)).translate(_LETTERS)
    return " ".join(text.lower().split())
