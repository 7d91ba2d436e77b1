"""Makes `load_dataset("multivideo_bench", ...)` find our builder.

`datasets` no longer runs loading scripts, so this wraps its private `dataset_module_factory` for our
one name. Nothing else in the package depends on it.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import wrapt

from multivideo_bench.errors import InputError

_NAME = "multivideo_bench"


def install() -> None:
    """Wrap `datasets` now if it is imported, else when it is: importing it takes seconds."""
    wrapt.register_post_import_hook(_wrap, "datasets")


def _wrap(datasets: ModuleType) -> None:
    # `datasets.inspect` binds the function under its own name.
    for module in (datasets.load, datasets.inspect):
        wrapt.wrap_function_wrapper(module, "dataset_module_factory", _factory)


def _factory(
    wrapped: Callable[..., Any], _instance: None, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if (args[0] if args else kwargs.get("path")) != _NAME:
        return wrapped(*args, **kwargs)
    from datasets import BuilderConfig
    from datasets.load import BuilderConfigsParameters, DatasetModule

    from multivideo_bench.benchmark import names

    if ignored := [name for name in ("data_files", "revision") if kwargs.get(name) is not None]:
        raise InputError(
            f"{ignored[0]}= does not apply here; pass the annotation file or its folder as data_dir."
        )
    return DatasetModule(
        module_path="multivideo_bench.dataset.builder",
        hash="",
        builder_kwargs={"dataset_name": _NAME},
        builder_configs_parameters=BuilderConfigsParameters(
            builder_configs=list(map(BuilderConfig, names()))
        ),
    )
