"""Help pages without the Python types that typer prints beside switches and arguments."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup


def _without_switches_types(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class Command(TyperCommand):
    """One command. Its arguments are explained under its summary, in place of their panel."""

    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        summary, *rest = (self.help or "").split("\n\n")
        arguments = [one for one in self.params if isinstance(one, TyperArgument)]
        for argument in arguments:
            argument.hidden = True
        meanings = [f"{argument.metavar}: {argument.help}" for argument in arguments]
        self.help = "\n\n".join([summary, *meanings, *rest])

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_switches_types(super().get_params(ctx))


class Program(TyperGroup):
    """The list of commands."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_switches_types(super().get_params(ctx))
