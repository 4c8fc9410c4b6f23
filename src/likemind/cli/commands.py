"""Makes Click commands from annotated functions. Typer would, but it doubles every command's start-up."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

import click

PANELS = "Try", "Organise", "Belong", "Rate", "Choose", "Study", "Commands"


class Option:
    """Click's own settings, and `min` and `max` for a number. Type and default come from the signature."""

    def __init__(self, *flags: str, **settings: Any) -> None:
        self.flags, self.settings = flags, settings


class Argument(Option):
    """Takes its value by position."""


class Commands(click.Group):
    """A group whose help lists its commands by panel, in the order in which they were added."""

    def __init__(self, name: str | None = None, **settings: Any) -> None:
        super().__init__(name, no_args_is_help=False, **settings)
        self.panels: dict[str, str] = {}

    def add[F: Callable[..., None]](
        self, panel: str = "Commands", name: str = "", **context_settings: Any
    ) -> Callable[[F], F]:
        def register(function: F) -> F:
            self.attach(click.Command(name or function.__name__, context_settings, **parts(function)), panel)
            return function

        return register

    def attach(self, command: click.Command, panel: str) -> None:
        self.add_command(command)
        self.panels[str(command.name)] = panel

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for panel in sorted(set(self.panels.values()), key=PANELS.index):
            names = [name for name in self.commands if self.panels[name] == panel]
            with formatter.section(panel):
                formatter.write_dl([(name, self.commands[name].help or "") for name in names])


def parts(function: Callable[..., None]) -> dict[str, Any]:
    """What `click.Command` needs to know. A parameter called `node` gets the node that `--home` names."""

    def with_node(**options: Any) -> None:
        from likemind.node import Node

        with Node.open(click.get_current_context().obj) as node:
            function(node, **options)

    parameters = dict(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters)
    callback = with_node if parameters.pop("node", None) else function
    return {"callback": callback, "params": [*map(_parameter, parameters.values())], "help": function.__doc__}


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    hint = parameter.annotation
    kind, declared = get_args(hint) if get_origin(hint) is Annotated else (hint, Argument())
    settings = dict(declared.settings)
    if isinstance(kind, UnionType):
        kind, _ = get_args(kind)
    if many := get_origin(kind) is list:
        [kind] = get_args(kind)
        settings["callback"] = lambda _context, _parameter, values: list(values) or None
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind))
    if "min" in settings:
        bounded = click.IntRange if kind is int else click.FloatRange
        kind = bounded(settings.pop("min"), settings.pop("max", None))
    settings |= {"type": kind, "required": parameter.default is parameter.empty}
    if parameter.default not in (None, parameter.empty):
        settings["default"] = parameter.default
    if isinstance(declared, Argument):
        return click.Argument([parameter.name], nargs=-1 if many else 1, **settings)
    flags = declared.flags or ["--" + parameter.name.replace("_", "-")]
    return click.Option(
        [parameter.name, *flags], is_flag=kind is bool or None, multiple=many, show_default=True, **settings
    )
