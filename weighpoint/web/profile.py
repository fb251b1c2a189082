"""A profile as the page shows it: in the program's own units, whichever it was stated in."""

from streams.errors import WeighpointError
from streams.events.profile import FIELDS, field_of, number, read_profile, slug
from streams.events.schema import KG_PER, Profile, Unit
from weighpoint.web import words

_CM_AN_INCH = 2.54
# For each unit that the dictionary keeps, what a program in pounds shows and how large that is.
_IN_POUNDS = {"kg": ("lb", KG_PER["lb"]), "cm": ("in", _CM_AN_INCH)}


def shown(profile: Profile, unit: Unit) -> list[tuple[str, str]]:
    lines = []
    for column, cell in profile.items():
        name = field_of(slug(column)) or ""
        value = read_profile({column: cell}).get(name)
        if isinstance(value, float) and (kept_in := FIELDS[name].unit) in _IN_POUNDS:
            its_unit, size = _IN_POUNDS[kept_in] if unit == "lb" else (kept_in, 1)
            lines.append(
                (words.label(FIELDS[name].label), f"{round(value / size, 1):g} {its_unit}")
            )
        elif cell is not None:
            text = "Yes" if cell is True else "No" if cell is False else str(cell)
            lines.append((words.label(column), text))
    return lines


def heights(profile: Profile) -> list[str]:
    """Its columns that give a height."""
    return [column for column in profile if field_of(slug(column)) == "height_cm"]


def height_cm(profile: Profile) -> float | None:
    return number(read_profile(profile).get("height_cm"))


def height(profile: Profile, unit: Unit) -> str | None:
    """In inches for a program in pounds."""
    cm = height_cm(profile)
    return f"{round(cm / _size(unit), 1):g}" if cm else None


def typed_height_cm(text: str, unit: Unit) -> float:
    least, most = FIELDS["height_cm"].limits
    if not least <= (cm := (number(text) or 0) * _size(unit)) <= most:
        limits = "40 and 94 inches" if unit == "lb" else f"{least:g} and {most:g} cm"
        raise WeighpointError(f"The height must be between {limits}.")
    return round(cm, 1)


def _size(unit: Unit) -> float:
    return _CM_AN_INCH if unit == "lb" else 1
