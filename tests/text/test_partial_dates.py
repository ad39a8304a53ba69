from datetime import date

import pytest

from qcdoc_mem.text.partial_dates import ends_before_start, first_day, last_day, parse_partial_date


@pytest.mark.parametrize(
    ("value", "first", "last"),
    [
        (2024, "2024-01-01", "2024-12-31"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        (date(2024, 3, 9), "2024-03-09", "2024-03-09"),
    ],
)
def test_a_date_covers_its_whole_period(value, first, last):
    text = parse_partial_date(value)
    assert (str(first_day(text)), str(last_day(text))) == (first, last)


@pytest.mark.parametrize("value", ["", "0000", "2024-13", "2024-00", "2023-02-29", "2024-3", "２０２４", "May 2024"])
def test_anything_else_is_refused(value):
    with pytest.raises(ValueError, match="is not"):
        parse_partial_date(value)


def test_an_end_may_contain_its_start():
    assert not ends_before_start("2024-03-14", "2024-03")
    assert ends_before_start("2024-03-14", "2024-02")
