"""`onlinegym suite`"""


def suite_command() -> None:
    raise NotImplementedError
