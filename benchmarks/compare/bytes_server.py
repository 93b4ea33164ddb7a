"""bytes_server.py PORT, on a node: gives or takes bytes as fast as a tunnel can carry them.

Jupyter itself is slower than any of the tunnels, so it would hide their differences.
"""

import os
import socketserver
import sys

BLOCK = os.urandom(1_000_000)


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        direction, megabytes = self.rfile.readline().split()
        for _ in range(int(megabytes)):
            if direction == b"down":
                self.wfile.write(BLOCK)
            else:
                self.rfile.read(len(BLOCK))
        self.wfile.write(b"!")


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True

    def handle_error(self, *_):
        """A client may leave in the middle of a download."""


Server(("", int(sys.argv[1])), Handler).serve_forever()
