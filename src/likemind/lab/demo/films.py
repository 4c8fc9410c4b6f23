"""Made-up members with made-up ratings of real films."""

import numpy as np

from likemind.catalogue.formats.datasets import Dataset
from likemind.catalogue.item import make_item, split_year
from likemind.catalogue.scale import Scale
from likemind.maths.profiles import Profiles

FILMS = {
    "Science fiction": """The Matrix (1999); Blade Runner (1982); Star Wars (1977); Inception (2010);
        Back to the Future (1985); Interstellar (2014); Arrival (2016); The Terminator (1984);
        2001: A Space Odyssey (1968); Dune (2021); Ex Machina (2014); Gattaca (1997); Moon (2009);
        Minority Report (2002); District 9 (2009); Children of Men (2006)""",
    "Crime": """The Godfather (1972); Pulp Fiction (1994); Goodfellas (1990); Fargo (1996); Heat (1995);
        The Departed (2006); No Country for Old Men (2007); Chinatown (1974); Reservoir Dogs (1992);
        L.A. Confidential (1997); The Usual Suspects (1995); Taxi Driver (1976); Zodiac (2007);
        City of God (2002); Casino (1995); Memories of Murder (2003)""",
    "Animation": """Toy Story (1995); Spirited Away (2001); The Lion King (1994); Finding Nemo (2003);
        Up (2009); My Neighbour Totoro (1988); WALL·E (2008); Ratatouille (2007); Inside Out (2015);
        The Incredibles (2004); Shrek (2001); Coco (2017); Princess Mononoke (1997); The Iron Giant (1999);
        Coraline (2009); Fantastic Mr. Fox (2009)""",
    "Romance": """Casablanca (1942); Amélie (2001); When Harry Met Sally... (1989); Before Sunrise (1995);
        Titanic (1997); Notting Hill (1999); La La Land (2016); Roman Holiday (1953); The Apartment (1960);
        Pride & Prejudice (2005); In the Mood for Love (2000); Past Lives (2023); Brief Encounter (1945);
        Moonstruck (1987); Carol (2015); Sense and Sensibility (1995)""",
    "Horror": """The Shining (1980); Alien (1979); Psycho (1960); Get Out (2017); The Exorcist (1973);
        The Thing (1982); Halloween (1978); Hereditary (2018); Scream (1996); Rosemary's Baby (1968);
        28 Days Later (2002); The Witch (2015); Let the Right One In (2008); Carrie (1976);
        It Follows (2014); The Babadook (2014)""",
}
SCALE = Scale(1, 5)


def made_up_members(count: int, random: np.random.Generator) -> Dataset:
    """Each member loves one genre, and has seen a few films of the others. Earlier films are better known."""
    shelves = [(genre, films.split(";")) for genre, films in FILMS.items()]
    titles = [(genre, split_year(film.strip())) for genre, films in shelves for film in films]
    items = [make_item(title=title, year=year, genres=[genre]) for genre, (title, year) in titles]
    genres = np.concatenate([np.full(len(films), shelf) for shelf, (_, films) in enumerate(shelves)])
    fame = np.concatenate([np.linspace(1.0, 0.6, len(films)) for _, films in shelves])
    loved = (np.arange(count) % len(shelves))[:, np.newaxis] == genres
    owners, seen = np.nonzero(random.random(loved.shape) < fame * np.where(loved, 0.7, 0.06))
    stars = np.where(loved[owners, seen], 4.5, 2.6) + random.normal(0, 0.6, len(seen))
    profiles = Profiles.from_ratings(owners, seen, np.clip(np.round(stars), 1, 5), count, len(items))
    return Dataset([str(member + 1) for member in range(count)], items, profiles, None, SCALE)
