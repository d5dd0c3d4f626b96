"""The system prompt and model that a run sends to a managed harness, in place of the deployed ones."""

from dataclasses import dataclass
from typing import Self

from gate.config.runtime import Runtime
from gate.config.settings import Settings
from gate.model.errors import BadInput
from gate.model.values import fingerprint
from gate.parsing.formats import read_text


@dataclass(frozen=True)
class Overrides:
    """What the inputs `harness-prompt` and `harness-model` ask for."""

    prompt: str | None = None
    model: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if not (settings.harness_prompt or settings.harness_model):
            return cls()
        if settings.agent_url or not (settings.runtime_arn and Runtime.at(settings.runtime_arn).is_harness):
            given = "harness-prompt" if settings.harness_prompt else "harness-model"
            raise BadInput(f"{given} is only for a managed harness. Give a harness as runtime-arn, or remove it.")
        prompt = read_text(settings.harness_prompt).strip() if settings.harness_prompt else None
        if prompt == "":
            raise BadInput(f"harness-prompt: {settings.harness_prompt} is empty. Write the system prompt in it.")
        return cls(prompt, settings.harness_model)

    @property
    def summary(self) -> dict[str, str]:
        """What a report records: the model's id, and a fingerprint of the prompt."""
        named = {"system prompt": self.prompt and fingerprint(self.prompt), "model": self.model}
        return {name: value for name, value in named.items() if value}

    @property
    def notes(self) -> tuple[str, ...]:
        replaced = " and ".join(f"{name} ({value})" for name, value in self.summary.items())
        note = f"This run overrode the harness's {replaced}, so it did not test what is deployed."
        return (note,) if replaced else ()
