"""Settings: weighpoint.toml in the working folder, overridden by WEIGHPOINT_* variables."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from streams.errors import WeighpointError
from streams.monitor.history.episode import program_key
from streams.monitor.programs import Programs
from streams.monitor.rules import PRESETS, Rules
from weighpoint.settings.coaching import Coaching
from weighpoint.settings.operation import Operation
from weighpoint.settings.reading import Reading
from weighpoint.settings.training import Training

FILE = "weighpoint.toml"
_RULES_AT_THE_TOP = {"program", "timezone", "alert_on_starters"}


class Settings(BaseSettings, Coaching, Operation, Reading, Training):
    model_config = SettingsConfigDict(
        env_prefix="WEIGHPOINT_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
    )

    store: str = "weighpoint.db"
    database: str | None = Field(None, repr=False)
    kafka: str | None = None
    models: Path | None = None
    namespace: str = Field("weighpoint", pattern=r"^[A-Za-z0-9._-]{1,100}$")
    program: str = "online"  # the default one: a preset, or one of `programs`
    timezone: str = "UTC"
    alert_on_starters: bool = False
    rules: dict[str, Any] = {}
    programs: dict[str, dict[str, Any]] = {}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, _TomlFile(settings_cls, FILE)

    def stated_rules(self) -> dict[str, Any]:
        """Only those that the file, the environment or a flag gives."""
        return self.model_dump(include=_RULES_AT_THE_TOP & self.model_fields_set) | self.rules

    def stated_programs(self) -> dict[str, dict[str, Any]]:
        """One that names no preset has that of its own name, or else that of `program`."""
        stated = {}
        for name, values in self.programs.items():
            fitting = (key for key in map(program_key, (name, self.program)) if key in PRESETS)
            stated[name] = {"preset": next(fitting, "online")} | values
        return stated

    def monitor_programs(self) -> Programs:
        return Programs(self.stated_rules(), self.stated_programs())

    def monitor_rules(self) -> Rules:
        """The default program's."""
        return self.monitor_programs().default


class _TomlFile(TomlConfigSettingsSource):
    def _read_file(self, file_path: Any) -> dict[str, Any]:
        return tomllib.loads(file_path.read_text(encoding="utf-8-sig"))  # Notepad adds a BOM


def load_settings(**flags: Any) -> Settings:
    """Flags that were given on the command line come first."""
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        # Pydantic's own text repeats the value, which may hold a password.
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise WeighpointError(f"Settings: {'; '.join(faults)}") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise WeighpointError(f"weighpoint.toml: {error}") from None
    except SettingsError as error:
        raise WeighpointError(f"Settings: {error}") from None
    settings.monitor_programs()
    return settings


def in_the_file() -> dict[str, Any] | None:
    """What the settings file itself says. None if there is none."""
    return _TomlFile(Settings, FILE).toml_data if Path(FILE).is_file() else None
