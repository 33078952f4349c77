"""The one exception that users are meant to see."""


class KGPlatformError(Exception):
    """A fault that the user can mend. The message names the cause and the mend, in a line or two."""
