"""A session's options."""

from dataclasses import dataclass

from dfschema.errors import PlanError


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionConfig:
    """The options of a `SessionContext`. docs/configuration.md explains each."""

    dialect: str = "duckdb"

    def __post_init__(self) -> None:
        if not isinstance(self.dialect, str):
            raise PlanError("dialect must be a string")
