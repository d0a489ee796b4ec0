"""Runs each example of the manual, with a site on loopback in place of example.com."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[3] / "docs" / "python.md"
EXAMPLES = re.findall(r"^```python\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_example_runs(example, serve, tmp_path):
    assert set(re.findall(r"https?://[\w.-]+", example)) <= {"https://example.com"}
    site = serve("User-agent: *\nDisallow: /private")
    script = tmp_path / "example.py"
    script.write_text(example.replace("https://example.com", site.origin), encoding="utf-8")
    subprocess.run([sys.executable, script], check=True, cwd=tmp_path, timeout=60)
