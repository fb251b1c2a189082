"""Fixtures written after the layouts of scale and app exports."""

import json

import pytest

from streams.errors import Unreadable
from tests.events.support import rejected, weights, zipped

WITHINGS = """Date,"Weight ({0})","Fat mass ({0})","Bone mass ({0})","Hydration ({0})",Comments
"2024-03-02 07:00:00",,20.1,,,
"2024-03-01 07:12:44",91.4,20.3,3.1,44,"after a run, thirsty"
"""
RENPHO = """Time of Measurement,Weight({0}),BMI,Body Fat(%),Fat-free Body Weight({0}),Remarks
2024.03.01 07:12:44,91.4,27.1,--,--,--
2024.03.02 07:00:00,--,--,--,--,--
"""
EUFY = """Time,Family Members,WEIGHT (kg),BMI,BODY FAT %,HEART RATE (bpm)
2024-03-01 07:12:44,Ann,91.4,27.1,0,0
2024-03-02 07:00:00,Ann,0,0,0,64
"""
OPENSCALE = """"biceps","bone","comment","dateTime","fat","muscle","water","weight"
0.0,3.1,"","2024-03-01 07:12:44",22.0,40.1,55.0,91.4
"""
OPENSCALE_3 = "DATE,TIME,BMI,BODY_FAT,COMMENT,WEIGHT\n2024-03-01,07:12:44.000,27.1,22,,91.4\n"
FITBIT = json.dumps(
    [{"logId": 1709277164000, "weight": 91.4, "bmi": 27.1, "date": "03/01/24", "time": "07:12:44"}],
    indent=2,
)
APPLE = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE HealthData [
<!ATTLIST Record type CDATA #REQUIRED
<!ENTITY big "lots">
]>
<HealthData locale="en_US">
 <Record type="HKQuantityTypeIdentifierBodyMassIndex" unit="count" value="27.1"/>
 <Record type="HKQuantityTypeIdentifierBodyMass" unit="lb" creationDate="2024-03-05 09:00:00 -0400"
   startDate="2024-03-01 07:12:44 -0400" value="201.4">
  <MetadataEntry key="HKWasUserEntered" value="1"/>
 </Record>
 <Record type="HKQuantityTypeIdentifierBodyMass" unit="kg" startDate="2024-03-02 07:00:00 -0400" value="3"/>
</HealthData>
"""  # noqa: E501


@pytest.mark.parametrize(
    ("content", "given", "layout", "unit"),
    [
        (WITHINGS.format("kg"), None, "Withings", "kg"),
        (WITHINGS.format("lb"), "kg", "Withings", "lb"),
        (zipped({"weight.csv": WITHINGS.format("kg"), "bp.csv": "x"}), None, "Withings", "kg"),
        (RENPHO.format("kg"), None, "Renpho", "kg"),
        (RENPHO.format("lb"), None, "Renpho", "lb"),
        (EUFY, None, "Eufy", "kg"),
        (OPENSCALE, None, "openScale", "kg"),
        (OPENSCALE_3, "lb", "openScale 3", "lb"),
        (FITBIT, "lb", "Fitbit", "lb"),
        (zipped({"Takeout/Fitbit/weight-2024-03-01.json": FITBIT}), "lb", "Fitbit", "lb"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_an_export_loads_as_it_is(read, content, given, layout, unit):
    reading = read(content, participant="me", unit=given)
    assert weights(reading) == [("me", "2024-03-01T07:12:44", 91.4, unit)]
    assert (reading.found[0].layout, rejected(reading)) == (f"{layout} export", {})


def test_myfitnesspal(read):
    reading = read("Date,Weight\n2024-03-01,201.4\n", "utf-8-sig", participant="me", unit="lb")
    assert weights(reading) == [("me", "2024-03-01", 201.4, "lb")]


@pytest.mark.parametrize("content", [FITBIT, OPENSCALE_3, "Date,Weight\n2024-03-01,201.4"])
def test_an_export_without_a_unit_is_refused(read, content):
    with pytest.raises(Unreadable, match="--unit"):
        read(content, participant="me")


@pytest.mark.parametrize("content", [FITBIT, APPLE, OPENSCALE])
def test_an_export_without_its_owner_is_refused(read, content):
    with pytest.raises(Unreadable, match="--participant"):
        read(content, unit="kg")


def test_a_household_is_never_merged(read):
    family = EUFY + "2024-03-01 08:00:00,Bo,70,22,0,0\n"
    assert [row[0] for row in weights(read(family))] == ["Ann", "Bo"]
    assert [row[2] for row in weights(read(family, participant="Bo"))] == [70]
    recased = read(family + "2024-03-02 08:00:00,BO,69,22,0,0", participant="Bo")
    assert [row[0] for row in weights(recased)] == ["Bo", "Bo"]
    with pytest.raises(Unreadable, match="Ann, Bo"):
        read(family, participant="me")


@pytest.mark.parametrize("packed", [False, True])
def test_apple_health(read, packed):
    members = {"apple_health_export/export.xml": APPLE, "apple_health_export/export_cda.xml": "<a"}
    reading = read(zipped(members) if packed else APPLE, participant="me")
    assert weights(reading) == [("me", "2024-03-01T07:12:44-04:00", 201.4, "lb")]
    assert (list(rejected(reading)), reading.skipped) == ([12], 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (APPLE[:-20], "cut short"),
        (APPLE.replace('"count"', '"&big;"'), "undefined entity"),
        ("<HealthData>" + "<a>" * 200, "nested"),
        ('<HealthData a="' + "x" * 12_000_000, "one tag"),
        ("<html></html>", "not Apple"),
    ],
    ids=range(5),
)
def test_bad_xml_is_refused(read, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content, participant="me")
