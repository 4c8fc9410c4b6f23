"""A node confined as a browser would confine it: no sockets, no threads, and three libraries.

It runs as a script. Its calls arrive on standard input, and it asks back for cryptography and transport.
"""

import _thread
import pickle
import sys
from contextlib import nullcontext
from pathlib import Path

ALLOWED = {"likemind", "numpy", "msgspec", "charset_normalizer", *sys.stdlib_module_names}
ALLOWED -= {"_socket", "socket", "ssl", "select", "asyncio", "concurrent", "multiprocessing", "subprocess"}


class Guard:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] not in ALLOWED or name.startswith("likemind.adapters"):
            raise ModuleNotFoundError(f"A browser has no {name}.")


def no_thread(*arguments, **options):
    raise RuntimeError("A browser's worker starts no thread.")


def send(stream, *message):
    pickle.dump(message, stream)
    stream.flush()


class Outside:
    def __init__(self, port):
        self._port = port

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)

        def ask(*arguments, **options):
            given = [list(each) if hasattr(each, "__next__") else each for each in arguments]
            send(sys.stdout.buffer, "ask", self._port, name, given, options)
            failed, result = pickle.load(sys.stdin.buffer)
            if failed:
                raise result
            return result

        return ask


def main(folder):
    assert all(name.partition(".")[0] in ALLOWED for name in sys.modules if not name.startswith("_"))
    sys.meta_path.insert(0, Guard())
    _thread.start_new_thread = _thread.start_joinable_thread = no_thread
    sys.modules.pop("threading", None)
    from likemind import Node
    from likemind.device.device import Platform
    from likemind.operations import OPERATIONS

    class Confined(Platform):
        crypto = Outside("crypto")

        def mutex(self):
            return nullcontext()

        def file_lock(self, path):
            return nullcontext()

        def transport(self, *arguments):
            Outside("platform").connect(*arguments)
            return Outside("transport")

    with Node(Path(folder), platform=Confined()) as node:
        while message := pickle.load(sys.stdin.buffer):
            call, arguments, options = message
            if call == "operate":
                operation = OPERATIONS[arguments[0]]
                send(sys.stdout.buffer, "done", operation.run(node, operation.parse(arguments[1])))
            else:
                send(sys.stdout.buffer, "done", getattr(node, call)(*arguments, **options))


if __name__ == "__main__":
    main(sys.argv[1])
