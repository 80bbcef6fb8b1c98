"""Serialise work for a spawned process, with all that it would find in a forked one.

cloudpickle takes a function along with the globals that it names. This adds what that leaves out.
"""

import contextlib
import functools
import importlib
import io
import linecache
import marshal
import pickle
import pkgutil
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import cloudpickle
from mxnet import nd

from ..checking.capture import is_installed
from ..checking.traces import READS_ANY_GLOBAL
from ..plumbing.errors import CourseError
from .child import Work

COURSE_EXERCISES = "mlp_lib.own_exercises."  # copied, since the other process cannot find them
IMPORT_ATTRIBUTES = {"__builtins__", "__loader__", "__spec__"}
# IPython's own variables are not copied: its history holds every result.
IPYTHON_NAMES = re.compile(r"In|Out|_+|_i+|_i?\d+|_[iod]h|__\w+__")
LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
CACHED_FUNCTION = type(functools.cache(len))


class NotebookGlobals:
    """A notebook's globals. Unpacked, they are the very dict that its copied functions use."""

    def __init__(self, names: dict[str, Any]):
        self._anchor = FunctionType((lambda: None).__code__, names)

    @property
    def names(self) -> dict[str, Any]:
        return self._anchor.__globals__


class LeftBehind:
    """A placeholder for an object that cannot be copied. It raises an error only if it is used."""

    def __init__(self, kind: str):
        self.kind = kind

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        self._refuse()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError(
            f"On this machine, `check` cannot take a {self.kind} from another cell along with your "
            "function. Make it inside the function."
        )

    __call__ = __iter__ = __next__ = __enter__ = __exit__ = __getitem__ = _refuse


class CannotSerialise(CourseError):
    """Something that an answer uses could not be copied to the worker."""

    def __init__(self, reason: object):
        super().__init__(
            "On this machine, `check` runs a copy of your function, and something that it uses "
            f"from another cell cannot be copied ({reason}). Make that inside the function."
        )


def pack(work: Work) -> bytes:
    """Serialise work, with the notebook's values, modules and source lines that it needs."""
    with _copied_whole(_modules_beside_the_notebook()) as modules:
        packer = _Packer(modules)
        try:
            packer.dump(work)
            packer.dump((packer.modules_named(), _extras(nd.NDArray)))
            scopes = packer.open_scopes.values()
            packer.dump(
                [
                    (NotebookGlobals(names), _pack_each(_without_ipython_names(names), modules))
                    for names in scopes
                ]
            )
        except Exception as error:  # pickling runs the notebook's own classes
            raise CannotSerialise(error) from None
        # So that an error can quote the student's line.
        packer.dump({name: linecache.getlines(name) for name in packer.files})
    return packer.data.getvalue()


def unpack(data: bytes) -> Work:
    """Return the work that `pack` serialised, and install what came with it in this process."""
    loader = pickle.Unpickler(io.BytesIO(data))
    work, (modules, methods), scopes, sources = (loader.load() for _ in range(4))
    sys.modules.update(modules)
    _extend(nd.NDArray, methods)
    for scope, packed in scopes:
        for name in packed.keys() - scope.names.keys():
            with contextlib.suppress(Exception):
                scope.names[name] = pickle.loads(packed[name])
    for name, lines in sources.items():
        linecache.cache[name] = (0, None, lines, name)
    return work


def _pack_each(names: dict[str, Any], modules: list[ModuleType]) -> dict[str, bytes]:
    """Serialise each value by itself, and skip any that fails.

    They are for code that uses `globals()` or `eval`. Most are never read, so none may spoil the
    rest.
    """
    packed = {}
    for name, value in names.items():
        with contextlib.suppress(Exception):
            packer = _Packer(modules)
            packer.dump(value)
            packed[name] = packer.data.getvalue()
    return packed


@contextlib.contextmanager
def _copied_whole(modules: list[ModuleType]) -> Iterator[list[ModuleType]]:
    """Have cloudpickle copy these modules as the kernel has them, whatever their files now say."""
    with contextlib.ExitStack() as undo:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield modules


class _Packer(cloudpickle.Pickler):
    """A pickler that copes with a notebook's objects, and notes what the pickled code refers to."""

    def __init__(self, own_modules: list[ModuleType]):
        self.data = io.BytesIO()
        super().__init__(self.data)
        self.files: set[str] = set()
        self._names: set[str] = set()  # all that the copied code mentions
        self.open_scopes: dict[int, dict[str, Any]] = {}  # where any name may be looked up
        self._own_modules = own_modules

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):  # cloudpickle would drop its file's name
            self.files.add(obj.co_filename)
            return marshal.loads, (marshal.dumps(obj),)
        if isinstance(obj, ModuleType):
            return self._reduce_module(obj)
        reduced = super().reducer_override(obj)
        if isinstance(obj, FunctionType) and reduced is not NotImplemented:
            if home := _home_in_mxnet(obj):
                return pkgutil.resolve_name, (f"{home}:{obj.__name__}",)
            self._note_scope(obj.__code__, obj.__globals__)
        if isinstance(obj, type | FunctionType):
            return reduced
        if remade := _remake(obj):
            return remade
        return reduced if type(obj) in self.dispatch_table else self._reduce(obj)

    def modules_named(self) -> dict[str, ModuleType]:
        """Return the student's modules that the copied code mentions, for an `import` inside it."""
        own = {module.__name__: module for module in self._own_modules}
        return {name: own[name] for name in own if name.partition(".")[0] in self._names}

    def _note_scope(self, code: CodeType, names: dict[str, Any]) -> None:
        """Note the names that this code mentions, and its globals if it may read any of them."""
        self._names.update(name.partition(".")[0] for name in code.co_names)
        if READS_ANY_GLOBAL.intersection(code.co_names):
            self.open_scopes[id(names)] = names
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                self._note_scope(inner, names)

    def _reduce_module(self, module: ModuleType) -> Any:
        if module in self._own_modules or sys.modules.get(module.__name__) is not module:
            names = {
                name: value for name, value in vars(module).items() if name not in IMPORT_ATTRIBUTES
            }
            return ModuleType, (module.__name__,), names
        if module.__name__ == "__main__":
            return ModuleType, (module.__name__,), _without_ipython_names(vars(module))
        return importlib.import_module, (module.__name__,), _extras(module), None, None, _extend

    def _reduce(self, obj: Any) -> Any:
        try:
            return _reduce_array(obj) or obj.__reduce_ex__(self.proto)
        except Exception:  # each type has its own way of refusing
            return LeftBehind, (type(obj).__name__,)


def _home_in_mxnet(function: FunctionType) -> str | None:
    """Return the name of the MXNet module that holds this function, or None if none does.

    MXNet's operators misname their module, and a copy of one would hold an address in this process.
    """
    if not str(function.__globals__.get("__name__")).startswith("mxnet."):
        return None
    modules = [(name, m) for name, m in list(sys.modules.items()) if name.startswith("mxnet.")]
    return next((name for name, m in modules if vars(m).get(function.__name__) is function), None)


def _remake(obj: Any) -> Any:
    """Return how to make a substitute for an object that cannot be copied, such as a lock.

    Return None for any other object.
    """
    if obj is sys.stdout or obj is sys.stderr:
        return getattr, (sys, "stdout")
    if type(obj) in LOCKS:
        return LOCKS[type(obj)], ()
    if isinstance(obj, CACHED_FUNCTION) and obj.__module__ == "__main__":
        return functools.cache, (obj.__wrapped__,)
    if isinstance(obj, io.TextIOWrapper):
        if obj.closed or not isinstance(obj.name, str):
            return LeftBehind, ("closed file",)
        return open, (obj.name, "a" if obj.writable() else "r", -1, obj.encoding)
    if (ipython := sys.modules.get("IPython")) and isinstance(obj, ipython.InteractiveShell):
        return LeftBehind, ("notebook's shell",)
    return None


def _reduce_array(obj: Any) -> Any:
    """Return how to copy an NDArray along with its `.grad`, or None if `obj` is no such array."""
    if isinstance(obj, nd.NDArray) and obj.grad is not None:
        return _attached, (obj.detach(), obj.grad.detach())
    return None


def _attached(array: nd.NDArray, gradient: nd.NDArray) -> nd.NDArray:
    array.attach_grad()
    gradient.copyto(array.grad)
    return array


def _extras(library: ModuleType | type) -> dict[str, Any]:
    """Return the attributes that a notebook may have added to a library, as in `np.EPS = 1e-12`."""
    return {
        name: value
        for name, value in vars(library).items()
        if (type(value) is FunctionType and value.__module__ == "__main__")
        or (type(value) in (int, float) and not name.startswith("_"))
    }


def _extend(library: ModuleType | type, extras: dict[str, Any]) -> None:
    """Give a library the attributes that `_extras` found in the kernel's copy of it."""
    for name, value in extras.items():
        if callable(value) or name not in vars(library):
            setattr(library, name, value)


def _without_ipython_names(names: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in names.items() if not IPYTHON_NAMES.fullmatch(name)}


def _modules_beside_the_notebook() -> list[ModuleType]:
    """Return the loaded modules that are the student's own files, or a course's own exercises."""
    here = Path.cwd()
    return [
        module
        for name, module in list(sys.modules.items())
        if not is_installed(module)
        and name == module.__name__ != "__main__"
        and (name.startswith(COURSE_EXERCISES) or Path(str(module.__file__)).is_relative_to(here))
    ]
