from onlinegym.described import build as make
from onlinegym.specs import make_domain, parse

__all__ = ["make", "make_domain", "parse"]
