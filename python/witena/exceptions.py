"""What witena raises, and warns with. The messages are those of the command line."""


class WitenaError(Exception):
    """The base of every error here."""


class DataError(WitenaError, ValueError):
    """A table lacks a column or rows, or has a cell that cannot be used."""


class SettingsError(WitenaError, ValueError):
    """A parameter is out of range or does not go with another, or a kernel is wrong."""


class TooLargeError(WitenaError, MemoryError):
    """The job needs more memory than there is, or is past a limit."""


class ModelFileError(WitenaError, OSError):
    """A model file could not be written, or is missing, damaged or too new."""


class NumericalError(WitenaError, ArithmeticError):
    """A covariance matrix could not be factored, even with jitter."""


class WitenaWarning(UserWarning):
    """A notice of something that was done on your behalf, such as setting a column aside."""
