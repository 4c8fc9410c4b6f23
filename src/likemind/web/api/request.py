"""What the bodies of requests have in common."""

from typing import Annotated, Any

from fastapi import Query
from msgspec import Meta, Struct

from likemind.limits.files import MAX_ID_LENGTH
from likemind.limits.web import MOST_RESULTS

Count = Annotated[int, Query(ge=1, le=MOST_RESULTS)]
ItemText = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH, description="An id or a title.")]


class Body(Struct, forbid_unknown_fields=True, kw_only=True):
    def given(self, *names: str) -> dict[str, Any]:
        """These fields, or all, as arguments. A null one is left out, so that the node's default applies."""
        values = {name: getattr(self, name) for name in names or self.__struct_fields__}
        return {name: value for name, value in values.items() if value is not None}
