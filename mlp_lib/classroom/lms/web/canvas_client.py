"""Canvas's REST protocol: a bearer token, paged lists, and files on other hosts."""

import time
from collections.abc import Mapping
from typing import Any

from . import http
from .http import Http, LmsError, LmsRefusal, Reply

PER_PAGE = 100
MAX_PAGES = 10_000
BAD_TOKEN = (
    "Canvas does not accept the token. It may have expired. Run `mlp-course connect` with a new "
    "one, and then this command again."
)


class CanvasClient:
    """Sends requests to one Canvas site. A `path` is what follows /api/v1/ in the address."""

    def __init__(self, site: str, token: str):
        self.http = Http(site, "Canvas", [token])
        self._authorisation = {"Authorization": f"Bearer {token}"}

    def get(self, path: str, query: Mapping[str, Any] | None = None) -> Any:
        """Send a GET request, and return the reply's JSON."""
        return self._result(self._send("GET", self._url(path), params=query))

    def get_all(self, path: str, query: Mapping[str, Any] | None = None) -> list[Any]:
        """Return the items on all the pages of a list."""
        reply = self._send("GET", self._url(path), params={**(query or {}), "per_page": PER_PAGE})
        items: list[Any] = []
        seen: set[str] = set()
        while True:
            page = self._result(reply)
            if not isinstance(page, list):
                raise TypeError("it is no list")
            items += page
            if not reply.next_page:
                return items
            if reply.next_page in seen or len(seen) > MAX_PAGES:
                raise LmsError("Canvas sent a list whose pages never end. Try again later.")
            seen.add(reply.next_page)
            reply = self._send("GET", reply.next_page)

    def put(self, path: str, form: Mapping[str, Any]) -> Any:
        """Send a PUT request, and return the reply's JSON."""
        return self._result(self._send("PUT", self._url(path), data=form))

    def download(self, attachment: Mapping[str, Any]) -> bytes:
        """Return a file's contents. Raises ValueError if this one cannot be had.

        Some sites refuse the token beside the secret in the file's address. Others need it.
        """
        url, size = attachment.get("url") or "", attachment.get("size")
        if size is None:
            raise ValueError("Canvas gives no size for it, so it may not have stored it yet")
        headers_to_try: list[dict[str, str]] = [{}]
        if self.http.is_own(url):
            headers_to_try.append(self._authorisation)
        for headers in headers_to_try:
            try:
                reply = self._send_as_is("GET", url, headers=headers, max_bytes=size + 1000)
                reply = self.http.follow(reply, size, own_headers=headers)
            except LmsRefusal as refusal:
                raise ValueError(str(refusal).rstrip(".")) from None
            if reply.status == 200 and len(reply.body) == size:  # or it could be a login page
                return reply.body
        self.get("users/self")  # stops the command if the token is the cause
        raise ValueError(f"Canvas did not send it whole (HTTP {reply.status})")

    def upload(self, path: str, name: str, contents: bytes) -> int:
        """Announce a file at `path`, send it where Canvas says, and return its id."""
        form = {"name": name, "size": len(contents), "content_type": "text/html"}
        ticket = self._result(self._send("POST", self._url(path), data=form))
        reply = self.http.send(
            "POST",
            ticket["upload_url"],
            is_repeatable=False,
            data=ticket["upload_params"],
            files={"file": (name, contents)},
        )
        if reply.status >= 400:
            raise LmsRefusal(f"Canvas's file store did not take it (HTTP {reply.status}).")
        if reply.location and (reply.status >= 300 or b'"id"' not in reply.body):
            reply = self._send("GET", reply.location)
        return self._result(reply)["id"]

    def _url(self, path: str) -> str:
        return f"{self.http.site}/api/v1/{path}"

    def _send(self, method: str, url: str, **options: Any) -> Reply:
        """Send a request with the token."""
        if not self.http.is_own(url):
            raise LmsError(
                f"Canvas pointed to another host than {self.http.site}, and a token is never sent "
                "on. Connect to the address that your browser shows in Canvas."
            )
        return self._send_as_is(method, url, headers=self._authorisation, **options)

    def _send_as_is(self, method: str, url: str, **options: Any) -> Reply:
        """Send a request without adding the token, and retry while Canvas throttles it.

        Older sites throttle with a 403, which only its text tells from a refusal.
        """
        for retry in range(http.RETRIES):
            reply = self.http.send(method, url, is_repeatable=method == "GET", **options)
            if reply.status != 403 or b"Rate Limit Exceeded" not in reply.body:
                return reply
            time.sleep(http.BACKOFF_SECONDS * 2**retry)
        raise self.http.throttled()

    def _result(self, reply: Reply) -> Any:
        """Return a reply's JSON, or raise the error that it reports."""
        if reply.status == 401 and "WWW-Authenticate" in reply.headers:
            raise LmsError(BAD_TOKEN)
        code = str(reply.status)
        try:
            result = self.http.parse_json(reply)
        except LmsRefusal as refusal:
            raise LmsRefusal(str(refusal), code) from None
        errors = None
        if isinstance(result, dict):
            errors = result.get("errors") or result.get("error")
        if reply.status < 400 and not errors:
            return result
        if isinstance(errors, list) and isinstance(errors[0], dict):
            errors = errors[0].get("message")
        said = self.http.quote(errors or result.get("message") or "no reason")
        raise LmsRefusal(f"Canvas says: {said} (HTTP {code}).", code)
