"""Rebind the parts of nbgrader that it has no setting for."""

import importlib
import sys
from typing import Any

from nbgrader.utils import capture_log

from . import formgrader_api, times
from .autograde import CourseAutograde
from .feedback import CourseFeedback
from .generate import CourseGenerateAssignment

FORMGRADER = "nbgrader.server_extensions.formgrader"


def capture_log_without_traceback(converter: Any, *args: Any) -> dict[str, Any]:
    """Run a converter as nbgrader's `capture_log` does, but drop the traceback of a refusal.

    The log already says all there is to say.
    """
    result = capture_log(converter, *args)
    if "NbGraderException: " in result.get("error", "") and "log" in result:
        del result["error"]
    return result


# What stands in for each attribute, by `module:name`. A converter is rebound in its command's
# module, and in the API that Formgrader's buttons call.
PATCHES: dict[str, Any] = {
    "nbgrader.apps.autogradeapp:Autograde": CourseAutograde,
    "nbgrader.apps.api:Autograde": CourseAutograde,
    "nbgrader.apps.generatefeedbackapp:GenerateFeedback": CourseFeedback,
    "nbgrader.apps.api:GenerateFeedback": CourseFeedback,
    "nbgrader.apps.generateassignmentapp:GenerateAssignment": CourseGenerateAssignment,
    "nbgrader.apps.api:GenerateAssignment": CourseGenerateAssignment,
    "nbgrader.apps.api:capture_log": capture_log_without_traceback,
    "nbgrader.utils:parse_utc": times.parse_utc,
    "nbgrader.coursedir:parse_utc": times.parse_utc,
    "nbgrader.apps.api:parse_utc": times.parse_utc,
    "nbgrader.exchange.default.collect:parse_utc": times.parse_utc,
    **{
        f"nbgrader.apps.api:NbGraderAPI.{method.__name__}": method
        for method in formgrader_api.METHODS
    },
}


def server_patches() -> dict[str, Any]:
    """Return the patches for Formgrader's server, which no command needs to import."""
    from . import formgrader_handlers as handlers

    return {
        f"{FORMGRADER}.apihandlers:GradeHandler.put": handlers.put_grade,
        f"{FORMGRADER}.apihandlers:CommentHandler.put": handlers.put_comment,
        f"{FORMGRADER}.apihandlers:AssignmentHandler.put": handlers.put_assignment,
        f"{FORMGRADER}.handlers:SubmissionHandler.get": handlers.get_submission,
        f"{FORMGRADER}.base:BaseHandler.render": handlers.render,
        "nbgrader.api:Grade.to_dict": handlers.to_dict,
        "nbgrader.api:Comment.to_dict": handlers.to_dict,
    }


def install_patches() -> None:
    """Apply the patches, with those for Formgrader's server if that has been imported."""
    patches = dict(PATCHES)
    if FORMGRADER in sys.modules:
        patches |= server_patches()
    for target, replacement in patches.items():
        module, _, path = target.partition(":")
        owner: Any = importlib.import_module(module)
        if "." in path:
            class_name, _, path = path.partition(".")
            owner = getattr(owner, class_name)
        setattr(owner, path, replacement)
