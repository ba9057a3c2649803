"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """Frozen, and refuses keys that it does not know, so that a typo cannot pass unseen."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def unlisted_at_default(default: Any, **options: Any) -> Any:
    """Stored jobs and studies are known by their settings: those without this one still match."""
    return Field(default, exclude_if=lambda value: value == default, **options)
