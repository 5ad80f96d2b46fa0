"""git_https.py FOLDER CERTIFICATE KEY: serves FOLDER's repositories with `git http-backend`.

It prints its port. A request needs exactly one Authorization header, equal to FOLDER/authorization.
"""

import os
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def reply(self, status: str, headers_and_body: bytes) -> None:
        length = len(headers_and_body.partition(b"\r\n\r\n")[2])
        self.wfile.write(f"HTTP/1.0 {status}\r\nContent-Length: {length}\r\n".encode() + headers_and_body)

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        wanted = Path(sys.argv[1], "authorization").read_text().strip()
        if self.headers.get_all("Authorization") != [wanted]:
            self.reply("401 Unauthorized", b'WWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": sys.argv[1],
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        reply = subprocess.check_output(["git", "http-backend"], input=body, env=os.environ | variables)
        self.reply("200 OK", reply)

    do_GET = do_POST = answer


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[2], sys.argv[3])
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
