"""The spellings of a title that services and people use, folded so that they compare equal."""

import re
import unicodedata
from itertools import chain
from typing import NamedTuple

from likemind.catalogue.item import Item
from likemind.limits import MAX_TITLE_LENGTH

_ARTICLE_LAST = re.compile(
    r"(.+), (The|An?|L[ae]s?|L'|Il|I|Lo|Los|El|D(?:er|ie|as|e|en|et)|Het|Une?|Una|Eine?|En|Os?|As)(:.*)?",
    re.I,
)
_BRACKETS = re.compile(r"\s[(\[]([^()\[\]]*)[)\]]$")
_SUBTITLE = re.compile(r":\s|\s[-–—]\s| (?=3-?D$)")
_OR = re.compile(r"[,;] or,? | or: | or$")
_MAKER = re.compile(r"(?!The |An? |My )(?:\S+ ){1,2}?\S+(?:['’]s|s['’]) (\S+ .+)")
# A subtitle that marks another work than the bare title does.
_SEPARATE_WORK = re.compile(
    r"\b(making|behind|inside|prologue|special|(part|vol|volume|chapter|book) [2-9]|season \d+)\b"
)
# A subtitle that describes a book: `A Novel`, `How We Know`, or anything long.
_DESCRIPTION = re.compile(r"(an?|how|why|what|or),? |(\S+ ){4}", re.I)
# Vowel signs of Indian scripts and Thai, and Japanese voicing marks, are parts of words.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0eff\u3099\u309a])+[+#]*")
_LETTERS = str.maketrans(
    {"&": " and ", "'": "", "’": "", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}
    | dict.fromkeys(map(chr, range(0x300, 0x370)), "")
)
_SAME_WORD = {
    word: str(number)
    for words in (
        "one two three four five six seven eight nine ten eleven twelve thirteen",
        "i ii iii iv v vi vii viii ix",
    )
    for number, word in enumerate(words.split(), 1)
} | {"volume": "vol", "pt": "part"}
_SHORT_WORD = {"doctor": "dr", "drive": "dr", "saint": "st", "street": "st", "mister": "mr", "versus": "vs"}
_SHORT_WORD |= {"twenty": "20", "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60"}
_NOTHING = frozenset[str]()
_PART = re.compile(r"(?<=.)part(?=\d)")
_NUMBER = re.compile(r"\d+")
_ARTICLES = ("the", "a", "an")
_NAME_SUFFIXES = ("jr", "sr", "phd", "md")


class Spellings(NamedTuple):
    """Folded forms of an item's titles. All but `exact` have lost a leading article."""

    exact: frozenset[str]
    names: frozenset[str]  # with and without what is in brackets
    bracketed: frozenset[str]
    parts: frozenset[str]  # before the first subtitle, the last subtitle, and after `Monty Python's`
    short_subtitles: frozenset[str]  # which could be another work's whole title
    series: frozenset[str]  # before a subtitle that may name a sequel, as in `Thrawn: Alliances`
    halves: list[tuple[str, str]]  # before the first subtitle, and the last subtitle
    has_article: bool


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    if text.isascii() and text.replace(" ", "").isalnum():
        return text.lower().split()
    # One character can unfold into eighteen.
    plain = unicodedata.normalize("NFKD", text.replace(" + ", " & "))[: max(len(text), MAX_TITLE_LENGTH)]
    plain = plain.casefold().translate(_LETTERS)
    return _WORD.findall(plain) or plain.split()


def spellings(item: Item) -> Spellings:
    exact, names, parts, subtitles, series, halves = [], [], [], [], [], []
    bracketed: list[str] = []
    has_article = False
    for title in (item.title, *item.other_titles):
        stem, others = split_brackets(title)
        whole = _numbered(stem)
        has_article |= len(whole) > 1 and whole[0] in _ARTICLES
        names.append(_name(whole))
        if not _SHORT_WORD.keys().isdisjoint(whole):
            names.append(_name([_SHORT_WORD.get(word, word) for word in whole]))
        if " or" in stem and len(either := _OR.split(stem)) > 1:
            names.append(_name(_numbered(either[0])))
        if others:
            inner = [_numbered(other) for other in others]
            bracketed += map(_name, inner)
            whole = list(chain(whole, *inner))
            names.append(_name(whole))
        exact.append("".join(whole))
        split = _parts(stem)
        parts += [_name(_numbered(part)) for part in split]
        if len(split) > 1:
            if len([word for word in words(split[1]) if word not in _ARTICLES]) < 3:
                subtitles.append(parts[-1])
            halves.append((parts[-2], parts[-1]))
            if not _DESCRIPTION.match(split[1]):
                series.append(parts[-2])
            parts.append(_name(_numbered(stem.removesuffix(split[1]))))
    if item.creator and item.title:
        # A list or a proposal may have left the author in the title.
        signed = {item.label, f"{item.title} by {item.creator}", f"{item.title} {item.creator}"}
        names += [_name(_numbered(each)) for each in signed]
    sets = map(_set, (exact, names, bracketed, parts, subtitles, series))
    return Spellings._make((*sets, halves, has_article))


def letters_apart(one: str, other: str) -> float:
    """The share of letters in which two names differ. A sequel's number is no slip of the pen."""
    from difflib import SequenceMatcher

    if _NUMBER.findall(one) != _NUMBER.findall(other):
        return 1
    shared = sum(block.size for block in SequenceMatcher(None, one[:60], other[:60]).get_matching_blocks())
    return 1 - shared / max(len(one), len(other))


def is_one_word(title: str) -> bool:
    found = words(split_brackets(title)[0])
    return len(found) == 1 or (len(found) == 2 and found[0] in _ARTICLES)


def split_brackets(title: str) -> tuple[str, list[str]]:
    """`Misérables, Les (a.k.a. Wretched, The)` is `Les Misérables`, also called `The Wretched`."""
    others: list[str] = []
    while title.endswith((")", "]")) and (found := _BRACKETS.search(title)):
        title = title[: found.start()].rstrip()
        others.insert(0, _article_first(found[1].removeprefix("a.k.a.").strip()))
    return _article_first(title), others


def surname(creator: str) -> str:
    """Enough of the first creator's name to compare: `J.R.R. Tolkien` and `Tolkien, J. R. R.` agree."""
    first = re.split(r"[,;&]| and ", creator, maxsplit=1)[0]
    return next((word for word in reversed(words(first)) if word not in _NAME_SUFFIXES), "")


def _parts(title: str) -> list[str]:
    made = _MAKER.fullmatch(title) if "'" in title or "’" in title else None
    first, *subtitles = _SUBTITLE.split(title)
    if subtitles and not _SEPARATE_WORK.search(" ".join(_numbered(" ".join(subtitles)))):
        return [first, subtitles[-1]]
    return [made[1]] if made else []


def _set(folded: list[str]) -> frozenset[str]:
    return frozenset(filter(None, folded)) if folded else _NOTHING


def _article_first(title: str) -> str:
    found = _ARTICLE_LAST.fullmatch(title) if ", " in title else None
    if not found:
        return title
    return found[2] + ("" if found[2].endswith("'") else " ") + found[1] + (found[3] or "")


def _numbered(text: str) -> list[str]:
    """`Part II`, `Part Two` and `2` are one sequel, but `Nine` and `9` are two films."""
    found = words(text)
    return found if len(found) < 2 else [_SAME_WORD.get(word, word) for word in found]


def _name(title_words: list[str]) -> str:
    has_article = len(title_words) > 1 and title_words[0] in _ARTICLES
    name = "".join(title_words[has_article:])
    return _PART.sub("", name) if "part" in name else name
