"""The errors that reach users as one short message."""


class BanditctlError(Exception):
    """The work could not be finished."""


class InputError(BanditctlError, ValueError):
    """A config, log, plug-in or option is wrong, or asks for more than fits."""
