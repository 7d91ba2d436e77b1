"""Flags of the verbs that call a model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from typer import Option

from multivideo_bench.asking.models import Messages, as_reply, check_callable, load_function
from multivideo_bench.asking.server import (
    KEY_VARIABLE,
    RETRIES,
    TIMEOUT_S,
    ServerModel,
    model_arguments,
    with_defaults,
    without_credentials,
)
from multivideo_bench.errors import InputError, quoted
from multivideo_bench.files.jsonfile import parse_json
from multivideo_bench.results.completions import Reply


@dataclass(frozen=True, kw_only=True)
class Generation:
    """What goes to the model beside the messages."""

    temperature: Annotated[float | None, Option(min=0, metavar="T", help="Sampling temperature.")] = None
    max_tokens: Annotated[int | None, Option(min=1, metavar="N", help="The most tokens in a reply.")] = None
    extra: Annotated[
        str | None,
        Option(metavar="JSON", help='More request fields, such as \'{"reasoning_effort": "low"}\'.'),
    ] = None

    def arguments(self) -> dict[str, Any]:
        extra = {} if self.extra is None else parse_json(self.extra, "--extra")
        if not isinstance(extra, dict):
            raise InputError(f'--extra is {quoted(self.extra)}; write a JSON object, like {{"top_p": 0.9}}.')
        if not math.isfinite(self.temperature or 0):
            raise InputError(f"--temperature is {self.temperature}; give a number, such as 0.")
        return model_arguments(self.temperature, self.max_tokens, extra)


@dataclass(frozen=True, kw_only=True)
class Server(Generation):
    """A model: a server's, or without `--base-url` the user's function, which gets the arguments by name."""

    model: Annotated[
        str | None,
        Option(metavar="NAME", help="A function, as package.module:function; or the server's model."),
    ] = None
    base_url: Annotated[
        str | None,
        Option(metavar="URL", help=f"An OpenAI-compatible server. Its key, if any, is ${KEY_VARIABLE}."),
    ] = None
    timeout: Annotated[
        float, Option(min=0.01, max=86_400, metavar="S", help="Seconds to wait for a reply.")
    ] = TIMEOUT_S
    retries: Annotated[int, Option(min=0, metavar="N", help="Retries after a timeout, 429 or 5xx.")] = RETRIES

    @property
    def model_name(self) -> str:
        if not self.model:
            raise InputError("name a model: --model package.module:function, or --model NAME --base-url URL.")
        return self.model

    def server(self, defaults: Mapping[str, Any] | None = None) -> ServerModel | None:
        """The server's model, if one was named. `defaults` are arguments that the flags may replace."""
        if self.base_url is None:
            return None
        arguments = with_defaults(self.arguments(), defaults or {})
        return ServerModel(
            self.model_name, self.base_url, arguments, timeout=self.timeout, retries=self.retries
        )

    def connect(self) -> Callable[[Messages], Reply]:
        """The server's model or the user's function, as a call from chat messages to a Reply."""
        if server := self.server():
            return server
        function = self.function()
        return lambda messages: as_reply(function(messages))

    def function(self) -> Callable[[Messages], object]:
        """The user's function, with its arguments."""
        function, arguments = load_function(self.model_name), without_credentials(self.arguments())
        check_callable(function, arguments)
        return partial(function, **arguments)
