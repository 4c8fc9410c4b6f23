import re
from pathlib import Path

import pytest

import likemind
from likemind.cli import app
from likemind.cli.output import COMMANDS, worded
from likemind.errors import STEPS, BadInput, Parameter, Step
from likemind.operations.operation import Failure

SOURCE = Path(likemind.__file__).parent


def test_each_interface_words_a_cure_for_itself():
    error = BadInput(
        t"It has {1200:,} rows; {Step('share', 'neighbours')}, or give {Parameter('min_batch')}."
    )
    assert str(error) == "It has 1,200 rows; turn on the method neighbours, or give `min_batch`."
    assert worded(error) == "It has 1,200 rows; run `likemind share neighbours`, or give `--min-batch`."
    failure = Failure.of(error)
    assert failure.error == str(error)
    assert [part.step or part.parameter for part in failure.parts if part.step or part.parameter] == [
        "share",
        "min_batch",
    ]


def test_a_users_text_is_never_taken_for_a_cure():
    title = "{Step('leave')} `sync`"
    error = BadInput(t"'{title}' is unknown.")
    assert worded(error) == str(error) == f"'{title}' is unknown."
    assert Failure.of(error).parts == []


@pytest.mark.parametrize("step", sorted(STEPS.keys() - {"confirm"}))
def test_every_step_has_a_command_that_exists(step):
    command = app
    for word in COMMANDS[step].split():
        if word.startswith("--"):
            assert any(word in parameter.opts for parameter in command.params)
        elif word.islower():
            command = command.commands[word]


def test_below_the_command_line_steps_are_known_and_no_command_is_quoted():
    for path in SOURCE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert set(re.findall(r"\bStep\(['\"]([\w-]+)", text)) <= STEPS.keys(), path
        # The one exception runs npm and pip.
        if "cli" not in path.relative_to(SOURCE).parts and path.name != "vendor.py":
            quoted = re.findall(r"`likemind \w+|[`\" ]--[a-z][\w-]*", text)
            # These two belong to Besu and to curl.
            assert not [
                each for each in quoted if each[1:] not in ("--tx-pool-enable-balance-check", "--data-binary")
            ], path
