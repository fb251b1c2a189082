"""Settings: weighpoint.toml in the working folder, overridden by WEIGHPOINT_* variables."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr, StringConstraints, ValidationError
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from streams.delivery.destinations import Destination
from streams.errors import WeighpointError
from streams.monitor.history.episode import program_key
from streams.monitor.programs import Programs
from streams.monitor.rules import PRESETS, Rules
from trainers.options import Options
from trainers.reports.standards import Standards

FILE = "weighpoint.toml"
DEFAULT_PORT = 8350
_RULES_AT_THE_TOP = {"program", "timezone", "alert_on_starters"}


DestinationName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,60}$")]


class Settings(BaseSettings):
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

    # The page and notifications
    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=0, le=65_535)
    public_url: str | None = Field(None, pattern=r"^https?://[^/\s?#@]+/?$")
    display_unit: Literal["kg", "lb"] = "kg"
    session_hours: float = Field(12.0, gt=0)
    max_body_mb: float = Field(10.0, gt=0)
    audit_keep: int = Field(1_000_000, ge=1)
    notify: dict[DestinationName, Destination] = {}

    # The workers and the servers that they use
    partitions: int = Field(6, ge=1)
    retention_days: int = Field(30, ge=1)
    settle_seconds: float = Field(5.0, gt=0)
    backfill_minutes: float = Field(15.0, ge=0)
    session_seconds: float = Field(15.0, ge=1, le=60)
    failure_limit: int = Field(20, ge=0)
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(None, ge=0, le=65_535)

    snapshots: Path | None = None
    snapshot_minutes: float = Field(60.0, ge=0)
    snapshots_kept: int = Field(3, ge=1)

    kafka_tls: bool | None = None  # on, if there is a certificate or a login to protect
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"

    # Files, training and reports
    columns: dict[str, str] = {}  # a table's header, and what that column holds
    train: Options = Options()
    cdc: Standards = Standards()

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
