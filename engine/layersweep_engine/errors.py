"""The error that is the user's to mend."""


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and the remedy."""
