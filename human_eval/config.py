"""The environment variables of studies. A study's own settings are in `human_eval.settings`."""

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class StudyEnvironment(BaseSettings):
    """The environment variables of studies, as they stand when an instance is made. An empty one is unset.

    `NOC_HOME`, which captioning shares, is in `noc.files.home`.
    """

    model_config = SettingsConfigDict(case_sensitive=True, env_ignore_empty=True)

    database_url: str = Field(default="", validation_alias="NOC_DATABASE_URL", repr=False)
    """A database in place of the SQLite file in `NOC_HOME`."""
    admin_token: str = Field(default="", validation_alias="NOC_ADMIN_TOKEN", repr=False)
    """The token that opens /admin, in place of a generated one."""
    join_limit: str = Field(default="", validation_alias="NOC_JOIN_LIMIT")
    """How often raters may join one study from one address, such as 1000/minute."""
    public_url: str = Field(default="", validation_alias="NOC_PUBLIC_URL")
    """The address at which raters reach the server."""
    space: str = Field(default="", validation_alias="SPACE_ID")
    """The Hugging Face Space in which the server runs, as that service sets it."""
