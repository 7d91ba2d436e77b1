"""The identity of a user's function, from its name and its bound arguments."""

import dis
import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

from multivideo_bench.asking.models import is_secret
from multivideo_bench.schema import short_hash

_CALLS_FOLLOWED = 4
_CHECKPOINT = re.compile(
    r"(?:^|[._])(?:checkpoint|ckpt|weights|adapter|lora|revision|pretrained|model)"
    r"(?:_(?:name|id|path|dir|file))?$|name_or_path$|^self\._?path$",
    re.IGNORECASE,
)


def function_name(function: object) -> str:
    named = _named(function)
    return f"{named.__module__}:{named.__qualname__}"


def bound_arguments(function: object, depth: int = _CALLS_FOLLOWED) -> dict[str, Any]:
    """For a run's header: the plain values given to `partial`, and any that is named like a checkpoint.

    The code stays out, so that a run goes on once a fault in it is mended. So does an address: it may hold
    a key, and a restarted server may have another.
    """
    found: dict[str, Any] = {}
    for name, value in _bound(function) if depth else ():
        if not name:
            found |= bound_arguments(value, depth - 1)
        elif isinstance(value, str | int | float | PurePath) and "://" not in str(value):
            named_so = _CHECKPOINT.search(name) and isinstance(value, str | PurePath)
            if (isinstance(function, partial) or named_so) and not is_secret(name):
                found[name] = value
    return found


def judge_name(function: object) -> str:
    """With a digest, or one lambda, or a function since edited, would inherit another's verdicts."""
    return f"{_named(function).__name__}#{short_hash(repr(list(_traits(function, _CALLS_FOLLOWED))))}"


def _named(function: object) -> Any:
    if isinstance(function, partial):
        return _named(function.func)
    return function if hasattr(function, "__qualname__") else type(function)


def _traits(value: object, depth: int) -> Iterator[object]:
    if isinstance(value, str | bytes | int | float | PurePath):
        yield value
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from (trait for constant in value.co_consts for trait in _traits(constant, depth))
    elif depth:
        yield type(value).__name__
        yield from (trait for _, part in _bound(value) for trait in _traits(part, depth - 1))


def _bound(value: object) -> Iterator[tuple[str, object]]:
    """Constants by name, and without one the parts of the callable itself.

    Lists and counters change as a function works, so they stay out.
    """
    if isinstance(value, tuple):
        yield from (("item", item) for item in value)
    elif isinstance(value, partial):
        yield "", value.func
        names = iter(_parameters(value.func))
        yield from ((next(names, f"argument {place}"), item) for place, item in enumerate(value.args, 1))
        yield from value.keywords.items()
    elif isinstance(value, MethodType):
        yield from (("", value.__func__), ("", value.__self__))
    elif isinstance(value, FunctionType):
        yield from _variables(value)
    else:
        fields = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        yield from (
            (f"self.{key}", at) for key, at in fields.items() if isinstance(at, str | bool | PurePath)
        )
        if callable(value) and isinstance(call := type(value).__call__, FunctionType):
            yield "", call


def _variables(function: FunctionType) -> Iterator[tuple[str, object]]:
    code = function.__code__
    yield "code", code
    yield from zip(
        reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
    )
    yield from (function.__kwdefaults__ or {}).items()
    stores = ("STORE_DEREF", "STORE_GLOBAL")
    changing = {step.argval for step in dis.get_instructions(function) if step.opname in stores}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable is not assigned yet
            yield name, None if name in changing else cell.cell_contents
    for name in code.co_names:
        item = function.__globals__.get(name)
        if isinstance(item, str | PurePath | FunctionType) and name not in changing:
            yield name, item


def _parameters(function: Any) -> list[str]:
    try:
        given = inspect.signature(function).parameters.values()
    except ValueError:  # compiled functions may not tell their signature
        return []
    return [one.name for one in given if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
