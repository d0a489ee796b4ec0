"""Fetch pages within robots.txt, Crawl-delay and Retry-After."""

from ._native import __version__

__all__ = ["__version__"]
