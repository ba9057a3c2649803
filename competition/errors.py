"""The one error type that users are meant to read."""


class FunnierError(Exception):
    """A problem that the user can fix. The message names the cause and stands without a trace."""
