"""The error that bad input raises."""


class InputError(ValueError):
    """A file, a setting or a model folder that cannot be used. The message is one line."""


class DivergedError(InputError):
    """The loss is no longer a number."""
