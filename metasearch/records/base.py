"""The base class of the records."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A pydantic model that cannot be changed once it is made."""

    model_config = ConfigDict(frozen=True)
