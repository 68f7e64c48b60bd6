"""The errors that are the user's to mend."""


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and the remedy."""


class NewerVersionError(InputError):
    """What was stored is whole, but only a later layersweep can use it."""

    def __init__(self, what: str, sign: str) -> None:
        super().__init__(what, sign)

    def __str__(self) -> str:
        return "A newer layersweep wrote this {}: {}. Upgrade to use it.".format(*self.args)
