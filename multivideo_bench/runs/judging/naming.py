"""A name for a function that changes when the function does."""

import dis
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType

from multivideo_bench.schema import short_hash

_CALLS_FOLLOWED = 4


def function_name(function: object) -> str:
    """Names alone would let one lambda, or a function since edited, inherit another's verdicts."""
    named = function.func if isinstance(function, partial) else function
    name = getattr(named, "__name__", type(named).__name__)
    return f"{name}#{short_hash(repr(list(_traits(function, _CALLS_FOLLOWED))))}"


def _traits(value: object, depth: int) -> Iterator[object]:
    """Code, and the constants bound to it. Lists and counters change as a judge works, so they stay out."""
    if isinstance(value, str | bytes | int | float):
        yield value
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from (trait for constant in value.co_consts for trait in _traits(constant, depth))
    elif depth:
        yield type(value).__name__
        yield from (trait for part in _bound(value) for trait in _traits(part, depth - 1))


def _bound(value: object) -> Iterator[object]:
    if isinstance(value, tuple):
        yield from value
    elif isinstance(value, partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, FunctionType):
        yield from (value.__code__, *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        changing = {step.argval for step in dis.get_instructions(value) if step.opname == "STORE_DEREF"}
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable is not assigned yet
                yield None if name in changing else cell.cell_contents
        used = map(value.__globals__.get, value.__code__.co_names)
        yield from (item for item in used if isinstance(item, str | FunctionType))
    else:
        fields = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        yield from (item for item in fields.values() if isinstance(item, str | bool))
        if callable(value) and isinstance(call := type(value).__call__, FunctionType):
            yield call
