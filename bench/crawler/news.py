"""The workload that a large crawl meets: many hosts, each with a few heavy pages full of new links."""

from __future__ import annotations

import gzip
import random
from collections.abc import Iterator
from string import ascii_lowercase

from manual import beside_wget2
from nginx import make_certificates
from trial import loopback_addresses, new_trial
from turns import Settings, Side

NAMES = ["index", *(f"story-{number}" for number in range(1, 10))]


def broad(settings: Settings) -> Iterator[Side]:
    dice = random.Random(1)
    words = ["".join(dice.choices(ascii_lowercase, k=dice.randint(2, 10))) for _ in range(1500)]
    with new_trial() as setup:
        site = setup.folder / "site"
        site.mkdir()
        for name in NAMES:
            (site / f"{name}.html.gz").write_bytes(gzip.compress(_page(dice, words).encode(), 6))
        keys = make_certificates(setup, loopback_addresses(settings.hosts))
        return beside_wget2("broad", settings, f'root "{site}"; gzip_static always;', keys)


def _page(dice: random.Random, words: list[str]) -> str:
    """About 186 KB, mostly scripts and markup, with 100 links of its own that robots.txt forbids."""

    def text(count: int, between: str = " ") -> str:
        return between.join(dice.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=count))

    def boxed(content: str) -> str:
        for tag in "span", "div", "div", "div":
            content = f'<{tag} class="{text(2, "-")} {text(2, "__")}" data-id="{text(1)}">{content}</{tag}>\n'
        return content

    script = "".join(f'window.{text(2, ".")}={{"{text(1)}":"{text(6)}",id:{n}}};' for n in range(1100))
    style = "".join(f".{text(2, '-')}{{margin:{n % 24}px;display:flex;color:#333}}" for n in range(500))
    menu = "".join(f'<li><a href="/{name}.html">{text(1)}</a></li>' for name in NAMES)
    story = "".join(f"<p>{text(60)}</p>" for _ in range(25))
    teasers = "".join(
        boxed(f'<a href="/private/{dice.getrandbits(32)}/{text(6, "-")}">{text(9)}</a><p>{text(20)}</p>')
        for _ in range(100)
    )
    return (
        f'<!doctype html><html><head><meta charset="utf-8"><title>{text(9)}</title><style>{style}</style>'
        f"<script>{script}</script></head><body><nav><ul>{menu}</ul></nav>"
        f"<article><h1>{text(9)}</h1>{story}</article><aside>{teasers}</aside></body></html>"
    )
