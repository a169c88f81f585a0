from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from settlement.adapters.files.cells import BadCell
from settlement.adapters.files.times import TimeReader
from tests.unit.files.support import refused_naming


def reader(*texts, zone="Asia/Seoul", order=None):
    return TimeReader(ZoneInfo(zone), order, lambda: texts)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-25 14:30:00",
        "2026-03-25T05:30:00Z",
        "2026-03-25T14:30:00.000+09:00",
        "2026-03-25 05:30:00 UTC",
        "2026-03-25 00:30:00 -0500",
        "2026-03-25 14:30 KST",
        "2026/3/25 14:30",
        "2026.03.25 14:30:00",
        "2026. 3. 25. 오후 2:30:00",
        "2026-03-25 오후 2:30",
        "2026년 3월 25일 (수) 14시 30분",
        "2026년 3월 25일 수요일 오후 2시 30분 0초",
        "20260325143000",
        "20260325 143000",
        "20260325T053000Z",
        "3/25/2026 2:30 PM",
        "25.03.2026 14:30",
        "25-Mar-26 14:30",
        "March 25th, 2026 at 2:30 p.m.",
        "Wed, 25 Mar 2026 05:30:00 GMT",
        "1774416600",
    ],
)
def test_the_usual_spellings_give_one_instant_in_utc(text):
    moment = reader(text).read_time(text)
    assert (moment, moment.tzinfo) == (datetime(2026, 3, 25, 5, 30, tzinfo=UTC), UTC)


@pytest.mark.parametrize("text", ["2026-03-25", "20260325", "2026-03-25 12:00 AM", "2026-03-25 오전 12:00"])
def test_a_day_starts_at_local_midnight(text):
    assert reader().read_time(text) == datetime(2026, 3, 24, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-02-30",
        "2026-03-25 25:00",
        "2026-03",
        "soon",
        "2026-03-25 10:00 CST",
        "0001-01-01",
        "2026-03-25 13:00 AM",
    ],
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(BadCell, match="not a date"):
        reader().read_time(text)


@pytest.mark.parametrize("texts", [["01/02/2024"], ["24.01.02"], ["01/02/2024", "13/01/2024", "01/13/2024"]])
def test_a_date_with_two_readings_names_the_option(texts):
    with refused_naming(BadCell, "--date-order"):
        reader(*texts).read_date(texts[0])


def test_the_rest_of_the_file_or_the_option_settles_it():
    assert reader("25/02/2024").read_date("01/02/2024") == date(2024, 2, 1)
    assert reader("02/25/2024").read_date("01/02/2024") == date(2024, 1, 2)
    assert reader(order="mdy").read_date("01/02/2024") == date(2024, 1, 2)
    assert reader(order="ymd").read_date("24.01.02") == date(2024, 1, 2)


def test_a_date_that_contradicts_the_option_is_refused():
    with refused_naming(BadCell, "--date-order mdy"):
        reader(order="mdy").read_date("25/02/2024")


def test_a_skipped_or_repeated_time_has_the_offset_from_before_the_change():
    read = reader(zone="America/Sao_Paulo").read_time
    assert read("2017-10-15 00:30:00") == datetime(2017, 10, 15, 3, 30, tzinfo=UTC)
    assert read("2018-02-17 23:30:00") == datetime(2018, 2, 18, 1, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["2026-11-01 01:30", "2026-03-08 02:30"])
def test_it_is_refused_only_where_its_business_day_is_in_doubt(text):
    def read(business, text=text):
        return TimeReader(ZoneInfo("America/New_York"), None, tuple, ZoneInfo(business)).read_time(text)

    with pytest.raises(BadCell, match=f"America/New_York, so its business day could be .* or {text[:10]}"):
        read("America/Denver")
    assert read("Asia/Seoul") == read("America/New_York")
    assert read("America/Denver", f"{text}-05:00") == datetime.fromisoformat(f"{text}-05:00")
