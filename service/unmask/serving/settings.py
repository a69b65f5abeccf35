"""The settings of `unmask serve`. Each is also a flag and an UNMASK_* environment variable."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator
from pydantic_settings import BaseSettings, CliImplicitFlag, NoDecode, SettingsConfigDict

from unmask.encoders.backend import Device


class Settings(BaseSettings):
    """Serve /classify over HTTP. Each option is also an environment variable: --max-body-bytes is UNMASK_MAX_BODY_BYTES."""

    model_config = SettingsConfigDict(
        env_prefix="UNMASK_", cli_prog_name="unmask serve", cli_kebab_case=True, cli_hide_none_type=True, allow_inf_nan=False
    )

    model: Path | None = Field(None, description="A model folder. The shipped model, if not given.")
    policy: Path | None = Field(None, description="A policy file. The model's own thresholds, if not given.")
    lexicon: Path | None = Field(None, description="A table of terms to add to the model's lexicon.")
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on. 0 takes a free one.")
    metrics_port: int | None = Field(None, ge=1, le=65535, description="Serve /metrics on this port, and not on the main one.")
    public_url: str | None = Field(
        None, pattern="^https?://", description="The address that clients use, for the Perspective discovery document."
    )
    api_key: Annotated[tuple[str, ...], NoDecode] = Field((), repr=False, description="A key for callers. Repeat, or use commas.")
    api_key_file: Path | None = Field(None, description="A file with a line for each key: KEY name=NAME policies=ONE,OTHER.")
    feedback_dir: Path | None = Field(None, description="A folder in which to store what is sent to /feedback, posts included.")
    feedback_max_bytes: int = Field(1 << 30, ge=1, description="The most that the feedback folder may hold.")

    device: Device = Field("auto", description="auto takes an NVIDIA GPU if there is one.")
    workers: int = Field(1, ge=1, description="Server processes, each with its own copy of the model.")
    threads: int | None = Field(None, ge=1, description="Encoder threads in each worker. By default they share the CPU limit.")
    batch_rows: int | None = Field(None, ge=1, description="The most windows in a batch. By default it suits the device.")
    batch_tokens: int | None = Field(None, ge=1, description="The most padded tokens in a batch. By default it suits the device.")
    early_exit: CliImplicitFlag[bool] = Field(True, description="Let plainly harmless posts skip the encoder's later layers.")
    cache_rows: int = Field(20_000, ge=0, description="Windows whose similarities are remembered. 0 turns the cache off.")

    max_text_characters: int = Field(32_768, ge=1, description="The longest text.")
    max_request_texts: int = Field(256, ge=1, description="The most texts in a request.")
    max_request_characters: int = Field(131_072, ge=1, description="The most characters in a request's texts together.")
    max_body_bytes: int = Field(2 << 20, ge=1, description="The largest request body.")
    max_queue_bytes: int = Field(400_000, ge=1, description="Text that a worker holds at once. Past it, callers get 429.")

    deadline_seconds: float = Field(30, gt=0, description="A request with no answer by then gets 503.")
    read_seconds: float = Field(10, gt=0, description="The time that a client has to send its request.")
    stall_seconds: float = Field(30, gt=0, description="A batch that runs longer than this fails liveness.")
    drain_delay_seconds: float = Field(0, ge=0, description="How long to go on serving after SIGTERM, with readiness failing.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="warning drops each request's line.")

    @model_validator(mode="before")
    @classmethod
    def _without_unset(cls, given: dict[str, Any]) -> dict[str, Any]:
        """An empty variable counts as unset, but an empty key is a mistake that must not leave the service open."""
        # Kubernetes sets UNMASK_PORT to tcp://ADDRESS in every pod beside a Service named unmask, and so for unmask-metrics.
        links = {name for name in ("port", "metrics_port") if str(given.get(name)).startswith("tcp://")}
        return {name: value for name, value in given.items() if name not in links and (value != "" or name == "api_key")}

    @field_validator("api_key", mode="before")
    @classmethod
    def _split_keys(cls, listed: object) -> object:
        keys = [key.strip() for key in listed.split(",") if key.strip()] if isinstance(listed, str) else listed
        if keys == []:
            raise ValueError("it is empty: give a key, or leave the option out")
        return keys
