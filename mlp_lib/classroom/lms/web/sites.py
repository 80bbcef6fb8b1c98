"""The systems that have a web API, by the name that `mlp-course connect` takes."""

from .api import SiteApi
from .canvas_site import CanvasSite
from .moodle_site import MoodleSite

SITES: dict[str, type[SiteApi]] = {"canvas": CanvasSite, "moodle": MoodleSite}
