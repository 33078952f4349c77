"""The one exception that users are meant to see."""


class KGPlatformError(Exception):
    """A fault that the user can mend. Its message names the cause and the mend."""
