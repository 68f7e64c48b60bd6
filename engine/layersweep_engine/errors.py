"""The errors that are the user's to mend."""


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and the remedy."""


class NewerVersionError(InputError):
    """What was stored is whole, but only a later layersweep can use it."""


def newer_version(what: str, sign: str) -> NewerVersionError:
    return NewerVersionError(f"A newer layersweep wrote this {what}: {sign}. Upgrade to use it.")
