"""`serve` as a service: what reaches its log, crowds of idle connections, a frozen host, and a second one."""

import json
import resource
import signal
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest

from likemind import Node, serving
from likemind.adapters.client import Daemon
from likemind.cli.upkeep import without_secrets
from likemind.errors import NotReady, Parameter, Unreachable
from likemind.protocol.invites import split_address
from tests.clubs import FILMS, eventually, free_address

FILES = 150


@contextmanager
def service(terminal, home, *arguments, **options):
    """Yields the process and its log, which takes both of its streams."""
    log = terminal.folder / f"{home}.log"
    with (
        log.open("w") as file,
        subprocess.Popen(
            terminal.command(home, "serve", *arguments), stdout=file, stderr=file, **options
        ) as it,
    ):
        try:
            eventually(lambda: "Your page" in log.read_text() or it.poll() is not None)
            assert it.poll() is None, log.read_text()
            yield it, log
        finally:
            it.kill()


@contextmanager
def frozen_host(club):
    """As when its process is stopped: the system takes connections, and nothing answers them."""
    club.stop_host()
    with socket.create_server(split_address(club.state.address)) as listener:
        listener.settimeout(120)
        yield listener


def test_the_log_holds_no_token_and_nothing_that_strangers_send(terminal):
    assert "likemind serve" in terminal.error("home", "page")
    with service(terminal, "home") as (_, log):
        access = json.loads((terminal.folder / "home" / "api.json").read_text())
        assert terminal.run("home", "page") == f"{access['url']}/#token={access['token']}\n"
        with socket.create_connection(("127.0.0.1", urlsplit(access["url"]).port), 120) as stranger:
            stranger.sendall(b"nonsense\r\n\r\n")
            assert b" 400 " in stranger.recv(1_000)
        _, page = log.read_text().splitlines()
    assert "`likemind page`" in page and access["token"] not in page
    assert "likemind serve" in terminal.error("home", "page")


def test_errors_repeat_no_invite_and_no_password(club, terminal):
    invite = club.found(seats=False).organiser.invite()
    assert invite[20:] not in terminal.error("guest", "sync", invite)
    assert "hunter2" not in terminal.error(
        "guest", "join", invite, "--address", "https://me:hunter2@127.0.0.1"
    )
    assert (
        without_secrets("at http://127.0.0.1:1/#token=abc, or a@b")
        == "at http://127.0.0.1:1/#token=..., or a@b"
    )

    node = Daemon("http://me:hunter2@127.0.0.1:1/v3/0123456789abcdef", "Ethereum", Parameter("ledger"))
    error = Unreachable(node.complaint("declined it (no project 0123456789abcdef for me:hunter2)"))
    assert "declined it (no project ... for me:...)" in str(error)


def test_secrets_need_not_be_arguments(club, terminal):
    invite = club.found(seats=False).organiser.invite()
    terminal.run("guest", "join", "-", input=f"{invite}\ny\n")
    assert terminal.json("guest", "status")["community"] == "Club"
    refused = terminal.attempt(
        "other", "create", "Club", "--ipfs", "-", input=f"http://me:pw@{free_address()}\n"
    )
    assert "IPFS node at http://127.0.0.1" in refused.stderr


def test_a_second_serve_is_refused_and_changes_nothing(club, terminal):
    club.found(seats=False).stop_host()
    file, before = terminal.folder / "organiser" / "api.json", club.organiser.device.home.joined.hosting
    with service(terminal, "organiser"):
        access = file.read_bytes()
        assert "served already" in terminal.error(
            "organiser", "serve", "--port", 0, "--listen", free_address()
        )
        with pytest.raises(NotReady, match="served already"), club.organiser.serve():
            pass
        assert (file.read_bytes(), club.organiser.device.home.joined.hosting) == (access, before)
    with service(terminal, "organiser"):  # the first was killed
        assert file.read_bytes() == access


def test_idle_connections_beyond_the_file_limit_stop_neither_the_host_nor_its_members(terminal):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (FILES, FILES))

    address = free_address()
    with ExitStack() as stack:
        host, member = (stack.enter_context(Node.open(terminal.folder / it)) for it in ("host", "member"))
        host.create("Club", listen=address, catalogue=FILMS, trustees=2, min_batch=3)
        _, log = stack.enter_context(service(terminal, "host", preexec_fn=limit_files))
        for number in range(FILES + 10):
            idle = stack.enter_context(socket.create_connection(split_address(address), 120))
            if number < 10:
                idle = stack.enter_context(ssl._create_unverified_context().wrap_socket(idle))
                idle.sendall(b"GET /entries/0 HTTP/1.1\r\nhost: a\r\n\r\n" * (number % 2))

        member.join(host.invite(trustee=True))
        eventually(lambda: "Opened round 1" in log.read_text())
    assert len(log.read_text().splitlines()) < 10 and "Traceback" not in log.read_text()


@pytest.mark.parametrize(("command", "code"), [("serve", 0), ("sync", 130)])
def test_ctrl_c_ends_a_command_that_waits_for_a_frozen_host(club, terminal, command, code):
    club.found(seats=False).join(node=club.node("member"))
    with (
        frozen_host(club) as listener,
        subprocess.Popen(
            terminal.command("member", command),
            stderr=subprocess.PIPE,
            # A shell makes the commands that it runs in the background ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        listener.accept()[0],
    ):
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[1].strip() == b""
    assert process.returncode == code


def test_while_a_sync_waits_for_a_frozen_host_the_node_answers_and_says_so(club, monkeypatch):
    monkeypatch.setattr("likemind.adapters.client.OVERDUE_SECONDS", 0.1)
    member = club.found(seats=False).join()
    before = member.members(), member.terms(), member.rounds()
    with frozen_host(club) as listener, ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(member.sync)
        with listener.accept()[0]:
            assert "does not answer" in eventually(lambda: member.status().problems)[0]
            assert (member.members(), member.terms(), member.rounds()) == before
            assert not syncing.done()
    club.start_host()
    member.sync()
    assert member.status().problems == []


def test_ctrl_c_in_an_app_does_not_wait_for_the_sync(club, monkeypatch):
    monkeypatch.setattr(serving, "SECONDS_TO_STOP", 0.1)
    member = club.found(seats=False).join()
    with frozen_host(club) as listener, ExitStack() as stack:
        with pytest.raises(KeyboardInterrupt), member.serve():
            stack.enter_context(listener.accept()[0])
            raise KeyboardInterrupt
        [syncing] = [thread for thread in threading.enumerate() if thread.name == "likemind sync"]
    syncing.join()
