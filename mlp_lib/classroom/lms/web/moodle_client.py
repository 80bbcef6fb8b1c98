"""Moodle's REST protocol. It sends errors with HTTP 200, in several shapes."""

import json
from collections.abc import Mapping
from typing import Any

from .http import Http, LmsError, LmsRefusal

SERVICE = "moodle_mobile_app"
NO_SERVICE = (
    "This Moodle has its mobile web services turned off. Ask its administrator to turn them on, "
    "or use its downloads and worksheets."
)
BAD_TOKEN = (
    "Moodle does not accept the token. It may have expired. Run `mlp-course connect` with a new "
    "one, and then this command again."
)
# Errors after which no other request would work either.
FATAL = {
    "invalidtoken": BAD_TOKEN,
    "accessexception": f"{BAD_TOKEN} It has to be a token of Moodle's mobile service.",
    "enablewsdescription": NO_SERVICE,
    "servicenotavailable": NO_SERVICE,
    "sitemaintenance": "Moodle is closed for maintenance. Try again later.",
    "invalidlogin": (
        "Moodle does not accept that username and password. With single sign-on it never does: "
        "connect again, and paste the sign-in link."
    ),
}
NOTHING_FOUND = "3"  # the code of the warning beside a list that is simply empty
MAX_ERROR_BYTES = 10_000


class MoodleClient:
    """Calls the web service functions of one Moodle site, and moves files to and from it."""

    def __init__(self, site: str, token: str):
        self.http = Http(site, "Moodle", [token])
        self._token = token

    def read(self, function: str, **parameters: Any) -> Any:
        """Call a function that changes nothing.

        Raise if Moodle warns that it left something out.
        """
        result = self._call(function, parameters, is_repeatable=True)
        # A warning from this function is about one assignment, which is then simply left out.
        if function == "mod_assign_get_assignments" or not isinstance(result, dict):
            return result
        for warning in result.get("warnings", []):
            if str(warning["warningcode"]) != NOTHING_FOUND:
                raise LmsRefusal(f"Moodle says: {self.http.quote(warning['message'])}.")
        return result

    def write(self, function: str, **parameters: Any) -> Any:
        """Call a function that changes something. It is never sent twice."""
        return self._call(function, parameters, is_repeatable=False)

    def _call(self, function: str, parameters: Mapping[str, Any], is_repeatable: bool) -> Any:
        form = {"wstoken": self._token, "wsfunction": function, "moodlewsrestformat": "json"}
        for name, value in parameters.items():
            if isinstance(value, list):
                form |= {f"{name}[{index}]": each for index, each in enumerate(value)}
            else:
                form[name] = value
        url = f"{self.http.site}/webservice/rest/server.php"
        reply = self.http.send("POST", url, is_repeatable=is_repeatable, data=form)
        if reply.status == 403 and not reply.body:
            raise LmsError(NO_SERVICE)
        return _without_error(self.http, self.http.parse_json(reply))

    def download(self, file: Mapping[str, Any]) -> bytes:
        """Return a file's contents. Raises ValueError if this one cannot be had."""
        url, size = file["fileurl"], file["filesize"]
        if not self.http.is_own(url):
            raise ValueError("Moodle keeps it on another host, which may not be given the token")
        limit = size + MAX_ERROR_BYTES
        # By POST, since a token in the address would go into the server's log.
        reply = self.http.send(
            "POST", url, is_repeatable=True, max_bytes=limit, data={"token": self._token}
        )
        try:
            reply = self.http.follow(reply, limit, own_headers={})
        except LmsRefusal as refusal:
            raise ValueError(str(refusal).rstrip(".")) from None
        if reply.status == 200 and len(reply.body) == size and not _error_code_in(reply.body):
            return reply.body
        if _error_code_in(reply.body) in FATAL:
            # A student's own file could look like this error, so ask again in another way.
            self.read("core_webservice_get_site_info")
        raise ValueError(f"Moodle did not send it whole (HTTP {reply.status})")

    def upload(self, path: str, contents: bytes, draft: int) -> int:
        """Add a file to a draft area, or to a new one if `draft` is 0. Return the area's id."""
        folder, _, name = path.rpartition("/")
        reply = self.http.send(
            "POST",
            f"{self.http.site}/webservice/upload.php",
            is_repeatable=False,
            data={"token": self._token, "itemid": draft, "filepath": f"{folder}/"},
            files={"file_1": (name, contents)},
        )
        try:
            (stored,) = _without_error(self.http, self.http.parse_json(reply))
        except LmsRefusal:  # past PHP's limit, Moodle says that the token is missing
            raise LmsRefusal(f"Moodle did not take {name}. It may be too large.") from None
        if "itemid" not in stored:
            raise LmsRefusal(f"Moodle did not take {name}: {self.http.quote(stored['error'])}.")
        if stored["filename"] != name:
            raise LmsRefusal(f"Moodle would give {name} another name.")
        return stored["itemid"]


def sign_in(site: str, username: str, password: str) -> str:
    """Exchange a password for the token of Moodle's mobile service."""
    http = Http(site, "Moodle", [password])
    form = {"username": username, "password": password, "service": SERVICE}
    reply = http.send("POST", f"{site}/login/token.php", is_repeatable=False, data=form)
    with http.reading():
        return _without_error(http, http.parse_json(reply))["token"]


def _without_error(http: Http, result: Any) -> Any:
    """Return a parsed reply, or raise the error that it reports."""
    if not isinstance(result, dict) or not ("errorcode" in result or "exception" in result):
        return result
    code = str(result.get("errorcode"))
    if code in FATAL:
        raise LmsError(FATAL[code])
    said = http.quote(result.get("message") or result.get("error"))
    raise LmsRefusal(f"Moodle says: {said} ({http.quote(code)}).", code)


def _error_code_in(body: bytes) -> str:
    """Return the code of an error that came in place of a file, or "" if none did."""
    try:
        return str(json.loads(body[:MAX_ERROR_BYTES])["errorcode"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
