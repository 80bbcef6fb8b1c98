"""Requests to one LMS site, with time-outs and retries, and with its token kept to itself."""

import contextlib
import ipaddress
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from .... import __version__
from ....plumbing.errors import CourseError

CONNECT_SECONDS = 10
READ_SECONDS = 90
RETRIES = 5
BACKOFF_SECONDS = 1.0  # doubles with each retry
MAX_WAIT_SECONDS = 60  # whatever a Retry-After header asks for
MAX_REPLY_BYTES = 200 * 2**20
MAX_REDIRECTS = 5
MAX_QUOTED = 200  # characters of a server's own message
THROTTLED = 429
UNAVAILABLE = (500, 502, 503, 504)


class LmsError(CourseError):
    """The LMS cannot be used just now, so the command stops."""


class LmsServerError(LmsError):
    """The server failed on one request, however often it was sent."""


class LmsRefusal(LmsError):
    """The LMS turned down one request. Others may still work."""

    def __init__(self, message: str, code: str = ""):
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Reply:
    """A server's reply to one request."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    next_page: str  # the address in its Link header, if it has one
    location: str  # where it redirects to, if anywhere


class _Retry(Retry):
    """urllib3's retries, with a limit on how long a server can ask the client to wait."""

    RETRY_AFTER_STATUS_CODES = frozenset([THROTTLED])  # only then has surely nothing changed

    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), MAX_WAIT_SECONDS)


class Http:
    """Sends requests for one site. `secrets` are blanked in whatever is quoted from a reply."""

    def __init__(self, site: str, title: str, secrets: list[str]):
        self.site = site
        self.title = title
        self._secrets = [secret for secret in secrets if secret]
        self._is_local = is_loopback(site)
        self._repeatable = self._session(read=1, status_forcelist=(THROTTLED, *UNAVAILABLE))
        self._once = self._session(read=0, status_forcelist=(THROTTLED,))

    def _session(self, **policy: Any) -> requests.Session:
        retry = _Retry(
            total=RETRIES,
            connect=2,
            other=0,
            allowed_methods=None,
            backoff_factor=BACKOFF_SECONDS,
            raise_on_status=False,
            **policy,
        )
        session = requests.Session()
        session.headers["User-Agent"] = f"mlp-course/{__version__}"
        session.auth = lambda request: request  # or ~/.netrc would replace the token
        session.trust_env = urlsplit(self.site).scheme == "https"  # a proxy could read plain HTTP
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        return session

    def is_own(self, url: str) -> bool:
        """Whether an address is on the site itself, and so may be given the token."""
        return _origin(url) == _origin(self.site)

    def send(
        self,
        method: str,
        url: str,
        *,
        is_repeatable: bool,
        max_bytes: int = MAX_REPLY_BYTES,
        **options: Any,
    ) -> Reply:
        """Send one request, and follow no redirect. `options` are as `requests` takes them.

        A request that is not repeatable is sent again only if the first surely did nothing. A body
        is cut off soon after `max_bytes`.
        """
        scheme, host, _ = _origin(url)
        if scheme != "https" and not (self._is_local and is_loopback(url)):
            raise LmsRefusal(f"{self.title} pointed to an address that is not HTTPS, at {host}.")
        session = self._repeatable if is_repeatable else self._once
        timeout = CONNECT_SECONDS, READ_SECONDS
        try:
            with session.request(
                method, url, allow_redirects=False, stream=True, timeout=timeout, **options
            ) as response:
                body = bytearray()
                for chunk in response.iter_content(2**16):
                    body += chunk
                    if len(body) > max_bytes:
                        break
        except requests.RequestException as error:
            # Its own text holds the address, which can hold a secret.
            raise LmsError(f"{host} {_what_failed(error)}") from None
        if response.status_code == THROTTLED:
            raise self.throttled()
        if response.status_code in UNAVAILABLE:
            raise LmsServerError(
                f"{host} is not working just now (HTTP {response.status_code}). Try again later."
            )
        location = response.headers.get("Location")
        return Reply(
            response.status_code,
            response.headers,
            bytes(body),
            response.links.get("next", {}).get("url", ""),
            urljoin(url, location) if location else "",
        )

    def follow(self, reply: Reply, max_bytes: int, own_headers: Mapping[str, str]) -> Reply:
        """Follow a download's redirects. Only the site itself gets `own_headers`."""
        for _ in range(MAX_REDIRECTS):
            if not (300 <= reply.status < 400 and reply.location):
                break
            headers = own_headers if self.is_own(reply.location) else {}
            reply = self.send(
                "GET", reply.location, is_repeatable=True, max_bytes=max_bytes, headers=headers
            )
        return reply

    def parse_json(self, reply: Reply) -> Any:
        """Return a reply's JSON. Raise if it is a redirect, or anything else but JSON."""
        if 300 <= reply.status < 400:
            scheme, host, _ = _origin(reply.location)
            raise LmsError(
                f"{self.site} redirects to {scheme}://{host}, and a token is never sent on. "
                f"Connect to the address that your browser shows in {self.title}."
            )
        try:
            return json.loads(reply.body)
        except (ValueError, RecursionError):
            raise LmsRefusal(
                f"{self.site} did not answer as {self.title}'s API does (HTTP {reply.status}). "
                "Check the address, and that the site works in a browser."
            ) from None

    def throttled(self) -> LmsError:
        """Return the error to raise when the site keeps saying that there are too many requests."""
        return LmsError(f"{self.title} says that there are too many requests. Wait a few minutes.")

    def quote(self, text: object) -> str:
        """Return a server's own message, shortened and without secrets, so that it can be shown."""
        text = " ".join(str(text).split())
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text[:MAX_QUOTED].rstrip(".")

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Raise LmsError if the code in the `with` block trips over a reply of an unknown form."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise LmsError(
                f"{self.title} answered in a form that is not known here "
                f"({type(error).__name__}: {self.quote(error)}). Use its downloads and sheets."
            ) from None


def _what_failed(error: requests.RequestException) -> str:
    """Return the rest of a message that starts with the host's name."""
    if isinstance(error, requests.exceptions.SSLError):
        return (
            "has no certificate that can be trusted. If your institution issues its own, set "
            "REQUESTS_CA_BUNDLE to that file."
        )
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "did not answer in time. Try again."
    return "cannot be reached, or broke off. Check the address and your network, and try again."


def _origin(url: str) -> tuple[str, str, int | None]:
    """Return the scheme, host and port. The host is empty if two parsers could differ on it."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"https": 443, "http": 80}.get(parts.scheme)
    except ValueError:
        return "", "", None
    if re.search(r"[@\\\s]", parts.netloc):
        return "", "", None
    return parts.scheme, parts.hostname or "", port


def is_loopback(url: str) -> bool:
    """Whether an address is on this machine."""
    host = _origin(url)[1]
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def checked_address(text: str) -> str:
    """Return a typed address with its scheme. Only HTTPS will do, except on this machine."""
    url = text.strip() if "://" in text else f"https://{text.strip()}"
    scheme, host, _ = _origin(url)
    if not host:
        raise CourseError(
            "That is no address of a site. Write it like https://lms.example.edu, with no name or "
            "password in it."
        )
    if scheme != "https" and not (scheme == "http" and is_loopback(url)):
        raise CourseError(f"Use https://{host}. Without HTTPS, others could read your token.")
    return url
