"""An HTTP server on loopback that records its requests, and can be made to misbehave."""

import email.policy
import json
import threading
from dataclasses import dataclass, field
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "7~a-secret-token-0123456789"
HANG_UP = "hang up"  # in place of a response


@dataclass
class Request:
    method: str
    target: str  # the path and the query, as a server's log would have them
    headers: dict
    body: bytes
    form: dict = field(default_factory=dict)  # with the query
    files: dict = field(default_factory=dict)  # (name, contents), by field

    @property
    def path(self):
        return urlsplit(self.target).path

    def mentions(self, text):
        return text in f"{self.target} {self.headers} {self.form}"


@dataclass
class Response:
    body: object = None  # bytes, or else anything that JSON can hold
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server:
    """Subclasses define `answer`. `fault(request, answer)` can stand in its way."""

    def __init__(self):
        self.requests = []
        self.fault = lambda request, answer: answer(request)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self._http.handle_error = lambda *_: None  # a client that has timed out is gone
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        return Response(b"Not found", 404)

    def fail(self, when, response, times=1, skip=0, after_acting=False):
        """Give this response to some of the requests that `when` picks."""
        count = 0

        def fault(request, answer):
            nonlocal count
            count += bool(when(request))
            if not when(request) or not skip < count <= skip + times:
                return answer(request)
            if after_acting:
                answer(request)
            return response() if callable(response) else response

        self.fault = fault


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = _parsed(Request(self.command, self.path, dict(self.headers), body))
        owner = self.server.owner
        owner.requests.append(request)
        response = owner.fault(request, owner.answer)
        if response == HANG_UP:
            self.close_connection = True
            return
        if not isinstance(response, Response):
            response = Response(response)
        data = response.body
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": len(data), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


def _parsed(request):
    request.form = dict(parse_qsl(urlsplit(request.target).query, keep_blank_values=True))
    kind = request.headers.get("Content-Type", "")
    if not kind.startswith("multipart/"):
        request.form |= dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        return request
    header = f"Content-Type: {kind}\r\n\r\n".encode()
    for part in (
        BytesParser(policy=email.policy.HTTP).parsebytes(header + request.body).iter_parts()
    ):
        name, data = (
            part.get_param("name", header="Content-Disposition"),
            part.get_payload(decode=True),
        )
        if part.get_filename():
            request.files[name] = part.get_filename(), data
        else:
            request.form[name] = data.decode()
    return request
