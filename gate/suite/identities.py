"""Who a scenario runs as. A suite holds references to secrets, never the secrets."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gate.model.values import Json
from gate.parsing.keys import InputModel, Name

DEFAULT, ANONYMOUS = "default", "anonymous"
NEEDS = {
    "client_credentials": ("token_endpoint", "client_id", "client_secret"),
    "password": ("client_id", "username", "password"),
    "refresh_token": ("client_id", "refresh_token"),
    "bearer": ("token",),
}
SECRET_FIELDS = ("client_secret", "password", "refresh_token", "token")
# A suite must not be able to send the job's own credentials to a token endpoint of its choice.
_RUNNER_VARIABLES = ("AWS_", "ACTIONS_", "GITHUB_", "INPUT_")


class Reference(InputModel):
    """Where a value is kept."""

    env: Name | None = Field(None, description="An environment variable.")
    output: Name | None = Field(None, description="An output in the `cdk-outputs` file.")
    secret: Name | None = Field(None, description="A secret in Secrets Manager.")
    key: Name | None = Field(None, description="A key of that secret, if it is JSON.")

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if len(self.model_fields_set - {"key"}) != 1 or (self.key and not self.secret):
            raise ValueError("write {env: NAME}, {output: NAME}, {secret: ID} or {secret: ID, key: KEY}")
        if self.env and self.env.upper().startswith(_RUNNER_VARIABLES):
            raise ValueError(f"{self.env} belongs to the job itself; give the identity a variable of its own")
        return self


def _by_reference(value: Json) -> Json:
    if not isinstance(value, dict | Reference):
        raise ValueError("a secret cannot be written in the suite; write {env: NAME} or {secret: ID, key: KEY}")
    return value


def _grant(value: Json) -> Json:
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


Hidden = Annotated[Reference, BeforeValidator(_by_reference)]


class Identity(InputModel):
    """A caller, and how its token is obtained."""

    grant: Annotated[Literal["client_credentials", "password", "refresh_token", "bearer"], BeforeValidator(_grant)]
    secret: Reference | str | None = Field(None, description="A JSON secret that holds the fields not given here.")
    token_endpoint: Reference | str | None = None
    client_id: Reference | str | None = None
    scope: Reference | str | None = None
    audience: Reference | str | None = None
    resource: Reference | str | None = None
    username: Reference | str | None = None
    client_secret: Hidden | None = None
    password: Hidden | None = None
    refresh_token: Hidden | None = None
    token: Hidden | None = None
    description: str | None = None

    @model_validator(mode="after")
    def _has_what_its_grant_needs(self) -> Self:
        missing = [field for field in NEEDS[self.grant] if getattr(self, field) is None]
        if missing and not self.secret:
            raise ValueError(f"the {self.grant} grant needs {', '.join(missing)}, or a secret that holds them")
        return self
