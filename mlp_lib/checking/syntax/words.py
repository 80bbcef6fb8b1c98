"""MXNet's words, and those of other libraries for the same things."""

import difflib
import functools

import numpy as np

OTHER_WORDS = {
    **dict.fromkeys(["matmul", "mm"], "dot"),
    **dict.fromkeys(["t", "permute"], "transpose"),
    **{"clamp": "clip", "unsqueeze": "expand_dims", "view": "reshape", "item": "asscalar"},
    **{"numpy": "asnumpy", "clone": "copy", "pow": "power", "ln": "log", "amax": "max"},
    **{"absolute": "abs", "tensor": "array", "asarray": "array", "average": "mean"},
    **{"reduce_sum": "sum", "reduce_mean": "mean", "reduce_max": "max", "length": "size"},
    **{"requires_grad_": "attach_grad", "numel": "size", "dim": "ndim", "ravel": "reshape"},
}
OTHER_KEYWORDS = {"dim": "axis", "keepdim": "keepdims", "keep_dims": "keepdims", "size": "shape"}
OTHER_KEYWORDS |= {"std": "scale", "stddev": "scale", "mean": "loc", "min": "a_min", "max": "a_max"}
KEYWORDS = ("axis", "keepdims", "shape", "scale", "loc", "dtype", "low", "high", "out", "reverse")
UNKNOWN_KEYWORD = r"(?:Cannot find argument|unexpected keyword argument) '(\w+)'"
OTHER_LIBRARIES = ("torch", "F", "tf")
NUMPY = ("np", "numpy", "math", "np.random", "random")


@functools.cache
def functions() -> frozenset[str]:
    """Return the names in `nd`."""
    from mxnet import nd  # not at the top: every nbgrader command imports this file

    return frozenset(name for name in dir(nd) if name[0] != "_")


@functools.cache
def methods() -> frozenset[str]:
    """Return the names that an NDArray has."""
    from mxnet import nd

    return frozenset(name for name in dir(nd.NDArray) if name[0] != "_")


def in_mxnet(name: str, is_method: bool) -> str:
    """Return a sentence that says what MXNet has in place of a function or method that it lacks."""
    known = methods() if is_method else functions()
    # `nd.numpy` exists too, but is a module.
    if name != "numpy" and name in (functions() if is_method else methods()):
        return f"In MXNet, `{name}` is {_form_of(name, not is_method)}."
    if word := OTHER_WORDS.get(name):
        if word in known:
            return f"`{name}` is another library's word. MXNet's is `{word}`."
        return f"`{name}` is another library's word. MXNet has {_form_of(word, not is_method)}."
    if name in ("data", "values", "requires_grad") or name.endswith("_"):
        return f"`.{name}` is PyTorch's, and an NDArray does not have it."
    if hasattr(np, name):
        return f"`{name}` is NumPy's, and NDArrays have none. Build it from simpler operations."
    if alike := difflib.get_close_matches(name, sorted(known), 1, 0.8):
        return f"MXNet has no `{name}`. The nearest name is `{alike[0]}`."
    return f"MXNet has no `{name}`. Type `nd.` and press Tab to see what there is."


def _form_of(name: str, is_method: bool) -> str:
    return f"a method, `x.{name}`" if is_method else f"a function, `nd.{name}(…)`"
