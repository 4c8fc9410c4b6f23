"""Episodes that only their titles give away, in Netflix's and Letterboxd's files."""

import re
from collections.abc import Iterable

# An episode of Netflix's is `Show: Season 2: Name`, in the account's language.
_SEASON = (
    r"[^:]{0,40}?\d[^:\d]{0,4}|[^:]{0,20}(?:series|s[eé]rie|seria|sarja|dizi|season|staffel|temporada|saison|"
    r"stagione|sezon|collection|シリーズ|시리즈|剧|劇|сериал)[^:]{0,20}"
)
_NETFLIX = re.compile(rf"(.*?)(?:\s?: |：)(?:{_SEASON})(?:\s?: |：).+", re.I)
_EPISODE_WORD = r"(?:[eé]pisod\w*|episódio|folge|aflevering|odcinek|avsnitt|afsnit|jakso|cap[ií]tulo)"
_NUMBERED = re.compile(rf"(.*?)(?:: {_EPISODE_WORD} \d+|: .* \({_EPISODE_WORD} \d+\))", re.I)
# Films that are named like episodes.
_NUMBERED_FILMS = ("Star Wars: Episode", "John Wick", "Kill Bill")
_EPISODES_THAT_SHOW_A_SERIES = 4

# Letterboxd lists the episodes of these anthologies one by one.
_ANTHOLOGIES = (
    r"Black Mirror|Love,? Death [&+] Robots|Inside No\.? 9|(Guillermo del Toro.s )?Cabinet of Curiosities"
)
_LETTERBOXD = re.compile(
    rf"^({_ANTHOLOGIES})(:| [-–]) (?!Bandersnatch)"
    r"|\bS\d\d? ?E\d\d?\b|(:| [-–]) Season \d+($|:|,? (- )?Episode)",
    re.I,
)


def netflix_show(title: str) -> str | None:
    """The show to which an episode belongs, or None for what may be a film."""
    found = _NETFLIX.fullmatch(title) or _NUMBERED.fullmatch(title)
    return found[1] if found and not title.startswith(_NUMBERED_FILMS) else None


def binged_shows(viewings: Iterable[tuple[str, str]]) -> set[str]:
    """From titles and days. A show with one season is written `Show: Name`, just as a film's sequels are.

    Only of a show does one watch many, and several on one day.
    """
    days: dict[str, dict[str, str]] = {}
    for title, day in viewings:
        show, _, name = title.partition(": ")
        if name:
            days.setdefault(show, {})[name] = day
    return {
        show
        for show, by_name in days.items()
        if len(by_name) >= _EPISODES_THAT_SHOW_A_SERIES and len(set(by_name.values())) < len(by_name)
    }


def is_letterboxd_episode(title: str) -> bool:
    return _LETTERBOXD.search(title) is not None
