"""The errors that users are meant to read."""


class FunnierError(Exception):
    """A problem that the user can fix. The message names the cause and stands without a trace."""


class UnusableModel(FunnierError):
    """Fitting gave nothing that can be used, and would again. An ensemble can go on without it."""


class DivergedError(UnusableModel):
    """A model's loss or predictions are not finite, or are far off the scale."""


class CollapsedError(UnusableModel):
    """A model gives every row the same answer."""
