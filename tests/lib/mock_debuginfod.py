#!/usr/bin/env python3
"""A debuginfod server on loopback that is slow, failing or lying on request.

It serves FILES/BUILD_ID/debuginfo and so on, writes its URL to NAME.url once it listens, and logs
each request to NAME.log as: path, how many requests were open, and any Authorization header.
"""

import argparse
import http.server
import os
import pathlib
import threading
import time

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name")
parser.add_argument("--files", type=pathlib.Path, default="/nonexistent")
parser.add_argument("--delay", type=float, default=0, help="seconds before each answer")
parser.add_argument("--gather", type=int, default=1, help="answer none until so many are open")
parser.add_argument("--stall", action="store_true", help="never answer")
parser.add_argument("--status", type=int, help="answer everything with this error")
parser.add_argument("--lie", type=pathlib.Path, help="answer everything with this file")
parser.add_argument("--trickle", type=float, default=0, help="seconds to spread a body over")
parser.add_argument("--halfway", choices=["stall", "close"], help="stop in mid-body")
options = parser.parse_args()

lock = threading.Lock()
gathered = threading.Event()
open_requests = 0


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        global open_requests
        with lock, open(options.name + ".log", "a") as log:
            open_requests += 1
            print(self.path, open_requests, self.headers.get("Authorization", ""), file=log)
            if open_requests >= options.gather:
                gathered.set()
        try:
            self.answer()
        except ConnectionError:
            pass
        with lock:
            open_requests -= 1

    def answer(self):
        gathered.wait()
        time.sleep(3600 if options.stall else options.delay)
        file = options.lie or options.files / self.path.removeprefix("/buildid/")
        if options.status or not file.is_file():
            self.send_error(options.status or 404)
            return
        body = file.read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        pieces = 20
        for piece in range(pieces // 2 if options.halfway else pieces):
            self.wfile.write(body[len(body) * piece // pieces : len(body) * (piece + 1) // pieces])
            time.sleep(options.trickle / pieces)
        if options.halfway == "stall":
            time.sleep(3600)

    def log_message(self, *arguments):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


server = Server(("127.0.0.1", 0), Handler)
pathlib.Path(options.name + ".log").touch()
pathlib.Path(options.name + ".new").write_text(f"http://127.0.0.1:{server.server_port}\n")
os.rename(options.name + ".new", options.name + ".url")
server.serve_forever()
