"""The generated references."""

from pathlib import Path

import pytest

from pancancer_assets.reference import PAGES

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", PAGES)
def test_the_page_is_current(page):
    current = (DOCS / page).read_text(encoding="utf-8") == PAGES[page]()
    assert current, "run `python -m pancancer_assets.reference`"


@pytest.mark.parametrize("page", PAGES)
def test_every_key_and_column_has_a_meaning(page):
    assert not [row for row in PAGES[page]().splitlines() if row.endswith("|  |")]
