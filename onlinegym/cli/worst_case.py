"""`onlinegym worst-case`"""


def worst_case_command() -> None:
    raise NotImplementedError
