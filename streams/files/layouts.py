"""What columns are called, and the layouts of known exports. All names here are squeezed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product

from streams.events.schema import Unit
from streams.files.options import DateOrder


def _words(text: str) -> set[str]:
    return {*text.split()}


def _joined(first: str, second: str) -> str:
    return " ".join(map("".join, product(first.split(), second.split())))


_PERSON = "participant member patient client user subject person customer"
_OCCASION = (
    "weighin weigh weight measurement reading visit appointment appt session meeting class "
    "encounter service observation"
)
_LEAVING = "left leaving exit exited withdrawal withdrawn discharge discharged dropout death"
_PHONES = "phone telephone tel mobile cell cellphone mobilephone"
_NAMES = "name fullname"
_GIVEN_NAMES = "firstname forename givenname"
_SURNAMES = "surname lastname familyname"
_GIVEN_NAMES += " " + _joined(_PERSON, _GIVEN_NAMES)
_SURNAMES += " " + _joined(_PERSON, _SURNAMES)

# For each role, tiers of names. A column of an earlier tier takes the role from one of a later.
ROLES: dict[str, tuple[str, ...]] = {
    "participant_id": (
        "participantid",
        _joined(_PERSON, "id no number num code ref identifier")
        + " membershipno membershipnumber studyid pid patid",
        "mrn nhsnumber nhsno",
        _PERSON,
        "id recordid " + _joined("employee", "id no number"),
        _joined(_PERSON, _NAMES) + " " + _NAMES,
        _GIVEN_NAMES,
        _SURNAMES,
        "email emailaddress",
    ),
    "date": (
        _joined(_OCCASION, "date datetime") + " " + _joined("dateof timeof", _OCCASION),
        "datetime dateandtime timestamp measuredat measuredon weighedat weighedon",
        "date datum fecha",
        "recordedat recordedon daterecorded recorddate entrydate logdate dateweighed",
        "time " + _joined(_OCCASION, "time"),
        _joined(_OCCASION, "day"),
        "day when",
    ),
    "time": ("time timeofday uhrzeit zeit hora heure " + _joined(_OCCASION, "time"),),
    "unit": ("weightunit weightunits", "unit units uom unitofmeasure einheit"),
    "status": (_joined(_OCCASION + " attendance", "status"), "attendance", "status", "outcome"),
    "attended": ("attended present showed",),
    "missed": ("missed noshow absent dna",),
    "cancelled": (
        "cancelled canceled",
        _joined("cancelled canceled cancellation", "on at date") + " datecancelled datecanceled",
    ),
    "deleted": (
        "deleted isdeleted void voided isvoid enteredinerror deletedat deletedon datedeleted",
    ),
    "activity_minutes": (
        "activityminutes activitymins activitymin activeminutes physicalactivityminutes "
        "paminutes exerciseminutes minutesofactivity",
    ),
    "enrolled_on": (
        "enrolledon",
        "enrolled enroled enrolledat enrolleddate enrolmentdate enrollmentdate enroldate "
        "enrolldate dateenrolled dateofenrolment dateofenrollment",
        "joined joinedon joindate datejoined registered registeredon registrationdate signupdate",
    ),
    "starts_on": ("startson", "startdate programstart programmestart programstartdate"),
    "ends_on": ("endson", "enddate programend programmeend programenddate"),
    "left_on": (
        "lefton",
        _joined(_LEAVING, "date on") + " " + _joined("date dateof", _LEAVING),
        "left exited withdrawn discharged",
    ),
    "coach": ("coach coachid", "coachname lifestylecoach healthcoach leader groupleader"),
    "group": ("group groupid", "groupname cohort cohortid"),
    "program": ("program programme programname programmename",),
    "timezone": ("timezone tz",),
    "source": ("source",),
    "event_id": ("eventid",),
    "revision": ("revision",),
    "namesake": (),  # tells people of one name apart
}
PLACEMENT = ("coach", "group", "program")
GIVEN_NAMES = {"name", *_GIVEN_NAMES.split()}
SURNAMES = _words(_SURNAMES)
PART_NAMES = GIVEN_NAMES - {"name"} | SURNAMES
# These may as well number the rows or name the scale's owner, which --participant settles.
VAGUE_IDS = {"id", "recordid", "fullname", "email", "emailaddress", *GIVEN_NAMES, *SURNAMES}
# Each may be followed by a unit.
WEIGHTS = (
    "weight bodyweight wt bodymass measuredweight currentweight weighttoday todaysweight weighin "
    "gewicht peso poids"
)
# How to reach someone, as the page names it. Any table may have these beside its entries.
CONTACTS = {
    heading: name
    for name, headings in {
        "name": _joined(_PERSON, _NAMES) + " " + _NAMES,
        "first_name": _GIVEN_NAMES,
        "last_name": _SURNAMES,
        "phone": f"{_PHONES} {_joined(_PHONES + ' contact', 'no number')}",
        "email": "email emailaddress",
    }.items()
    for heading in headings.split()
}
# Under Status, in a table of participants.
LEFT = _words(
    "left exited withdrawn withdrew discharged dropped droppedout dropout quit deceased died dead "
    "disenrolled unenrolled terminated"
)
# Headings that could tell people apart, and those that could change what a row means.
PERSONAL = re.compile(
    "(initials|employee|badge|card|nickname|username|login|account|phone|mobile|email|dob)"
    "(id|no|number|name|address)?"
)
CHANGES_MEANING = re.compile(
    r"delet|void|invalid|remov|exclud|duplicate|in error|cancel|no.?show|withdr|drop.{0,4}out"
    r"|dropped|discharg|deceased|inactive|\b(left|died|quit(?! smoking))\b",
    re.IGNORECASE,
)
_VALUE = "value amount result"
# A table with a row for each metric names it in one of these columns, and has its value in another.
METRICS = {"metric", "measurement", "measure", "vital", "vitalsign", "parameter", "type"}
VALUES = _words(_VALUE)
# Tables of other events: the headings of each field. The first field tells the table.
SIGNALS = {
    "measurement": {"kind": "measurement", "value": _VALUE},
    "activity": {"kind": "activity activitytype"},
    "medication": {
        "drug": "drug medication medicine",
        "status": "status",
        "dose_mg": "dosemg",
        "days_supply": "dayssupply daysofsupply supplydays",
    },
}
BIRTH_DATES = {"dob", "dateofbirth", "birthdate", "birthday", "born"}
# A list of people may have these too, since they cannot be the date or the weight of an entry.
DESCRIPTIONS = BIRTH_DATES | _words("note notes remarks comments age sex gender address")


@dataclass(frozen=True)
class Layout:
    name: str
    marks: str = ""  # it is recognised by having columns that begin with each of these
    columns: Mapping[str, str] = field(default_factory=dict)  # roles that ROLES would not find
    spelled: str = ""  # and by these, letter for letter, where common words would not tell
    unit: Unit | None = None
    date_order: DateOrder | None = None
    missing: float | None = None  # stands for "not measured"
    personal: bool = False  # it never has a participant column, so a table with one is no such
    household: bool = False  # its participant column holds the names of a scale's users
    in_utc: bool = False
    dated_above: bool = False  # a date has a row to itself, and the rows under it only a time


PLAIN = Layout("table")
DPRP = Layout(
    "CDC DPRP file",
    "orgcode particip date",
    {
        "particip": "participant_id",
        "cohortid": "group",
        "pa": "activity_minutes",
    },
    unit="lb",
    date_order="mdy",
    missing=999,
)
LAYOUTS = (
    DPRP,
    Layout("Withings export", "date weight fatmass bonemass"),
    Layout("Withings export", "date weight fatmass comments"),
    Layout("Renpho export", "timeofmeasurement weight"),
    Layout(
        "Eufy export",
        "time familymembers weight",
        {"familymembers": "participant_id"},
        missing=0,
        household=True,
    ),
    # openScale 2 writes kilograms whatever it displays. Version 3 writes the unit on display.
    Layout("openScale export", spelled="dateTime weight fat", unit="kg", missing=0, personal=True),
    Layout("openScale export", "datetime weight caliper visceralfat", unit="kg", missing=0),
    Layout("openScale 3 export", spelled="DATE TIME WEIGHT BODY_FAT", missing=0),
    Layout("Fitbit export", spelled="Date Weight BMI Fat", missing=0, personal=True),
    Layout("Fitbit export", spelled="logId date time weight", date_order="mdy", personal=True),
    Layout("Garmin export", "time weight change bmi bodyfat", personal=True, dated_above=True),
    Layout("Libra export", "date weight weighttrend", personal=True),
    Layout(
        "Google Fit export",
        "date averageweight maxweight",
        {"averageweightkg": "weight_kg", "averageweightlb": "weight_lb"},
    ),
    Layout(
        "Samsung Health export",
        "starttime updatetime weight datauuid",
        {"starttime": "date"},
        unit="kg",
        in_utc=True,
    ),
    Layout("Cronometer export", "day group metric unit amount", {"group": "ignore"}, personal=True),
    Layout(
        "appointment book",
        "startdate starttime status",
        {"startdate": "date", "starttime": "time", "enddate": "ignore"},
    ),
)
# Where a service's archive keeps its weights, among much else.
ARCHIVED = (
    r"(?:.*/)?(?:"
    r"apple_health_export/(?!.*_cda)[^/]*\.xml|export\.xml"  # Apple names it in the user's language
    r"|weight\.csv"  # Withings
    r"|weight-\d{4}-\d\d-\d\d\.json"  # Fitbit
    r"|measurement-summary[^/]*\.csv"  # MyFitnessPal
    r")"
)
