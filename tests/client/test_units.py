import pytest

from jupyterlab_gpu.client import units


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("4h", 14400),
        ("1h30m", 5400),
        (" 1.5 Hours ", 5400),
        ("2d", 172800),
        ("04:00:00", 14400),
        ("48:00:00", 172800),
        ("1-00:00:30", 86430),
    ],
)
def test_durations(text, seconds):
    assert units.parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("30", "write 30m or 30s"),
        ("4:30", "write 4h30m or 4m30s"),
        ("0h", "above zero"),
        ("-1h", "such as 90m"),
        ("soon", "such as 90m"),
        ("", "such as 90m"),
    ],
)
def test_an_unclear_duration_is_refused_with_its_readings(text, advice):
    with pytest.raises(ValueError, match=advice):
        units.parse_duration(text)


@pytest.mark.parametrize(
    ("text", "shown"), [("20G", "20G"), ("20 GiB", "20G"), ("1.5gb", "1536M"), ("1T", "1024G")]
)
def test_sizes(text, shown):
    assert units.format_size(units.parse_size(text)) == shown


def test_a_size_needs_a_unit():
    with pytest.raises(ValueError, match="write 20M or 20G"):
        units.parse_size("20")


@pytest.mark.parametrize(
    ("seconds", "shown"), [(-3, "0s"), (45, "45s"), (5410, "1h30m"), (3601, "1h"), (172800, "2d")]
)
def test_a_duration_is_shown_in_its_two_largest_units(seconds, shown):
    assert units.format_duration(seconds) == shown
