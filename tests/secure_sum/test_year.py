import numpy as np

from likemind import Item


def bytes_in(folder, pattern):
    return sum(file.stat().st_size for file in folder.glob(pattern))


def test_a_year_of_comings_and_goings_keeps_storage_bounded(club):
    random = np.random.default_rng(0)
    members = club.found(min_batch=4).contributors(5)
    veteran, blobs = members[0], club.organiser.device.public.folder / "blobs"
    for fortnight in range(26):
        club.clock.skip(days=14)
        club.organiser.add_items([Item(f"new-{fortnight}-{n}") for n in range(5)])
        members.append(club.join({"f0": 5, f"new-{fortnight}-0": 4}))
        if fortnight % 3 == 2:
            members.pop(1).leave()
        if fortnight == 12:
            lost, club.trustees[0] = club.trustees[0], club.join(name="successor")
            club.organiser.amend(trustee="successor", replacing=lost.status().member.id, abandon=True)
            for node in (*members, *club.trustees):
                node.agree()
            club.settle()
        veteran.sync()
        veteran.rate(f"new-{fortnight}-1", 3)
        for member in members:
            if random.random() < 0.5:
                member.sync(ready=True)
        club.clock.skip(60)
        club.settle()

        # The host holds the catalogue, four vectors for each sum, and the open round's contributions.
        state = club.state
        vectors = [4 if r.phase == "released" else len(r.contributions) for r in state.rounds.values()]
        needed = sum(4 * r.layout.length * n for r, n in zip(state.rounds.values(), vectors, strict=True))
        catalogue = sum((blobs / addition.blob).stat().st_size for addition in state.additions)
        assert bytes_in(blobs, "ba*") == needed + catalogue

    veteran.sync()
    assert 4 <= veteran.status().rounds_in_model <= 10
    assert veteran.privacy().epsilon_spent <= 4
    assert len(veteran.recommend(10)) == 10
    veteran.close()
    assert bytes_in(veteran.device.home.folder, "**/*.db*") < 1_000_000
    for trustee in club.trustees:
        assert trustee.device.home.database.value("SELECT count(*) FROM round_keys") == 1
        assert trustee.device.home.database.value("SELECT count(*) FROM outbox") == 0
