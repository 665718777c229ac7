"""Starting the server."""

import socket
import subprocess
import sys


def test_a_port_in_use_and_a_missing_audit_are_told(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, message in {
            f"--port {port}": f"Port {port} is in use",
            "--port 0 --audit a": "no finished audit",
        }.items():
            command = [sys.executable, "-m", "whyso", "serve", *options.split()]
            refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert (refused.returncode, message in refused.stderr) == (2, True)
