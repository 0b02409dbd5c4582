"""The filters that `quality`, `rank` and `compare` share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click
from pydantic import BaseModel, ValidationError

from judgegov.base.errors import Refused

Command = TypeVar("Command", bound=Callable[..., Any])
Query = TypeVar("Query", bound=BaseModel)


def traffic_filters(command: Command) -> Command:
    command = click.option("--until", metavar="DAY", help="The last day.")(command)
    command = click.option("--since", metavar="DAY", help="The first day, such as 2026-03-02.")(command)
    command = click.option("--release", help="Only this release.")(command)
    return click.option("--domain", help="Only this domain.")(command)


def answer_filters(command: Command) -> Command:
    command = click.option("--criterion", metavar="KEY", help="The pass rate on this criterion.")(command)
    return traffic_filters(click.option("--model", help="Only this model's answers.")(command))


def checked(shape: type[Query], **asked: Any) -> Query:
    try:
        return shape(**asked)
    except ValidationError as error:
        problems = (": ".join([*map(str, each["loc"][:1]), each["msg"]]) for each in error.errors())
        raise Refused("; ".join(problems)) from None
