"""Questions in plain language."""

from kgplatform.api.handle import Handle


class QuestionMethods(Handle):
    pass
