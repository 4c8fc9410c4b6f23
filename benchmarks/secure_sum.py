"""One secure sum beside Flower's SecAgg+, in CPU time, both without network or disk.

python benchmarks/secure_sum.py [--members N] [--length N]

The first run installs Flower into .tools/flower.
"""

import argparse
import json
import os
import subprocess
import time
import venv
from pathlib import Path

import numpy as np

from likemind.adapters import crypto
from likemind.device.ports import checked
from likemind.protocol.accounting import Privacy
from likemind.protocol.crypto import Signer, new_secret
from likemind.protocol.entries import sign_entry
from likemind.protocol.fold import Fold
from likemind.protocol.layout import Block, Layout, total_sigma
from likemind.protocol.state import MAIN_TOPIC, Round
from likemind.protocol.wire import cid_of
from likemind.secure_sum import masking
from likemind.secure_sum.masking import masked_contribution, seed_context
from likemind.secure_sum.noise import trustee_noise

FLOWER = "flwr==1.42.0"
HERE = Path(__file__).parent


def flower(count, length):
    folder = HERE.parent / ".tools" / "flower"
    if not (folder / "bin" / "flwr").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", FLOWER], check=True)
    command = [folder / "bin" / "python", HERE / "flower_peer.py", str(count), str(length)]
    quiet = {**os.environ, "FLWR_TELEMETRY_ENABLED": "0"}
    return json.loads(subprocess.run(command, env=quiet, check=True, stdout=subprocess.PIPE).stdout)


def likemind(count, length):
    """Every signature, seal, hash and sum of a round, by the members, the host and three trustees."""
    privacy, secrets = Privacy(), {bytes([seat]): new_secret() for seat in range(3)}
    layout = Layout.scaled([Block("counts", 1.0)], 1.0, length, 10_000, privacy, 3)
    round = Round(bytes(32), 1, MAIN_TOPIC, layout, privacy, 2, tuple(secrets), count, 0)
    round.keys = {trustee: crypto.sealing_key(secret) for trustee, secret in secrets.items()}
    vectors = np.random.default_rng(0).random((count, length), np.float32)
    signers = [Signer(crypto) for _ in range(count)]

    began, sent = time.process_time(), []
    for signer, vector in zip(signers, vectors, strict=True):
        action, blob = masked_contribution(
            crypto, round, signer.public, np.rint(vector * layout.scale).astype(np.uint32)
        )
        sent.append((sign_entry(signer, None, 1, action), blob))
    member = (time.process_time() - began) / count

    for entry, blob in sent:  # the host
        Fold(crypto, ()).read(entry), cid_of(blob)
    shares = []
    for seat, secret in enumerate(secrets.values()):
        total, seeds = np.zeros(length, masking.WORD), []
        for entry, blob in sent:
            body = Fold(crypto, ()).read(entry)
            context = seed_context(round, body.author, body.action.blob)
            for _ in ("checking", "releasing"):
                seed = crypto.unseal(body.action.seeds[seat], secret, context)
            seeds.append(seed)
            total += masking.words(checked(blob, body.action.blob, len(blob)), length)
        shares.append(masking.noisy_share(crypto, seeds, trustee_noise(layout, privacy, 3)))
        cid_of(total.tobytes()), cid_of(shares[-1])
    noisy = masking.unmask(total.tobytes(), shares, length) / layout.scale
    everyone = time.process_time() - began

    assert abs(np.std(noisy - vectors.sum(axis=0)) / total_sigma(privacy, 3) - 1) < 0.1
    return member, everyone, sum(map(len, sent[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=100)
    parser.add_argument("--length", type=int, default=120_000)
    options = parser.parse_args()
    size = options.members, options.length
    print(f"{options.members} members, {options.length:,} elements{'Likemind':>20}{'Flower':>12}{'ratio':>8}")
    rows = ("a member's CPU, ms", 1e3), ("all parties' CPU, ms", 1e3), ("bytes that a member sends", 1)
    for (name, unit), ours, theirs in zip(rows, likemind(*size), flower(*size), strict=True):
        print(f"{name:<37}{ours * unit:>12,.1f}{theirs * unit:>12,.1f}{theirs / ours:>8.2f}")


if __name__ == "__main__":
    main()
