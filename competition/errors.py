"""The errors that users are meant to read."""


class FunnierError(Exception):
    """A problem that the user can fix. The message names the cause and stands without a trace."""


class DivergedError(FunnierError):
    """A model's loss or predictions are not finite. An ensemble can go on without it."""
