"""A `cedtool` that starts at once: each run is a fork of one process that has the libraries.

Only the command line's own modules are loaded beforehand, so a command still imports the rest.
"""

import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

LIBRARIES = (
    "cedtool.cli.app pandas pyarrow.csv pyarrow.parquet llvmlite.binding scipy.stats "
    "matplotlib.figure cv2 av"
)
CLIENT = """import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    call = json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)])
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(call.encode() + b"\\n")
    sys.exit(int(server.recv(8)))
"""


@contextmanager
def program_in(folder, root):
    """Gives the path of the program."""
    program, address = folder / "cedtool", str(folder / "socket")
    (folder / "client.py").write_text(CLIENT.format(address=address))
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{folder}/client.py" "$@"\n')
    program.chmod(0o755)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        command = [sys.executable, "-m", __name__, str(number := listener.fileno())]
        server = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, pass_fds=[number])
    with server:
        yield program
        server.kill()


def serve(listener):
    for name in LIBRARIES.split():
        importlib.import_module(name)
    # The end of its input is the end of the tests, however they end.
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with listener.accept()[0] as client:
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    client.sendall(b"%d" % exit_code_for(client))
                finally:
                    os._exit(0)


def exit_code_for(client):
    for own, given in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(given, own)
        os.close(given)
    streams = (open(own, "w" if own else "r", closefd=False) for own in range(3))  # noqa: SIM115
    sys.stdin, sys.stdout, sys.stderr = streams
    sys.argv[1:], folder, environment = json.loads(client.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        sys.modules["cedtool.cli.app"].main()
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 1


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
