"""The most that one text may hold."""

from dfschema.errors import PlanError
from dfschema.text import Lines

LENGTH_LIMIT = 16 * 2**20
NESTING_LIMIT = 200


def too_deep() -> PlanError:
    return PlanError(f"the query nests too deeply: the limit is {NESTING_LIMIT} levels")


def check_text(text: object) -> None:
    if not isinstance(text, str):
        raise PlanError(f"SQL must be a string, not {type(text).__name__}")
    if len(text) > LENGTH_LIMIT:
        raise PlanError(f"the SQL text is longer than {LENGTH_LIMIT:,} characters")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            place = Lines(text).place(error.start)
            raise PlanError("the SQL text is not valid Unicode").at(*place) from None
