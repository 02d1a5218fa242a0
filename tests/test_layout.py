"""The folders stay small, are all installed, and are where the docs say."""

import re
import tomllib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
MOST_FILES = 16


def files_by_package():
    return Counter(
        ".".join([package, *path.relative_to(ROOT / folder).parent.parts])
        for package, folder in SETUP["package-dir"].items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    )


def test_every_folder_is_installed():
    assert sorted(SETUP["packages"]) == sorted(files_by_package())


def test_no_folder_outgrows_one_subject():
    assert {name: count for name, count in files_by_package().items() if count > MOST_FILES} == {}


def test_the_files_that_the_docs_name_exist():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    named = {path for page in pages for path in re.findall(r"`(\w+/[\w/]+\.py)`", page.read_text())}
    assert named
    assert {path for path in named if not (ROOT / path).exists()} == set()
