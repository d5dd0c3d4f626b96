"""Which of the table's permissions a run needs. Working it out makes no request."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from os.path import commonprefix

from gate.checks.trajectory import MATCHERS
from gate.clients.bundle import Clients
from gate.config.runtime import SHARED_SPANS_GROUP, Runtime
from gate.config.settings import Settings
from gate.doctor.permissions import Account, Feature, Permission
from gate.engine.plan import Mode, Plan
from gate.engine.traffic.records import result_groups
from gate.judges.catalogue import parse_choices
from gate.judges.evaluator import REFUSAL
from gate.judges.evidence.rubric import Memory, Rubric, load_rubrics
from gate.judges.local.judge import statements_of
from gate.model.errors import BadInput
from gate.model.values import Document, Json
from gate.suite.cases import Dataset
from gate.suite.identities import Identity, Reference
from gate.suite.model import PLACEHOLDER
from gate.targets.invocation import gateway_at

Permissions = Iterator[Permission]
MOST_KEYS = 10
_PROFILE = re.compile(r"(?:global|us|us-gov|eu|apac|au|jp|ca)\.(.+)")


@dataclass
class Learnt:
    """Facts about the deployment that only AWS can tell. Where one is not known, the inputs decide."""

    takes_tokens: dict[str, bool] = field(default_factory=dict)  # by the runtime's ARN
    host: Runtime | None = None  # the runtime that hosts a managed harness
    evaluators: dict[str, Document] = field(default_factory=dict)  # as GetEvaluator describes them
    online: dict[str, Document] = field(default_factory=dict)  # as GetOnlineEvaluationConfig does, or empty


@dataclass
class Needs:
    """What a plan needs of AWS."""

    plan: Plan
    clients: Clients
    learnt: Learnt = field(default_factory=Learnt)

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    @property
    def dataset(self) -> Dataset:
        return self.plan.dataset

    @property
    def is_live(self) -> bool:
        return self.plan.sends_requests

    @property
    def agent(self) -> Runtime | None:
        """The runtime that would be asked, or whose traffic would be scored."""
        settings = self.settings
        asked = self.is_live and not settings.agent_url and any(case.steps for case in self.dataset.cases)
        wanted = settings.runtime_arn and (asked or self.plan.mode is Mode.BATCH)
        return Runtime.at(str(settings.runtime_arn), settings.qualifier) if wanted else None

    @property
    def runtimes(self) -> list[Runtime]:
        return [*filter(None, [self.agent]), *map(Runtime.at, self.settings.mcp_runtime_arn)] if self.is_live else []

    @property
    def span_groups(self) -> list[str]:
        does_without = self.is_live and (self.settings.tap_key or not self.plan.reads_spans)
        if not self.agent or does_without:
            return []
        any_host = replace(self.agent, id=f"harness_{self.agent.name}-*")
        host = (self.learnt.host or any_host) if self.agent.is_harness else self.agent
        return [SHARED_SPANS_GROUP, host.log_group]

    @property
    def identities(self) -> dict[str, Identity]:
        used = {case.identity for case in self.dataset.cases} if self.is_live else set()
        return {name: identity for name, identity in self.dataset.suite.identities.items() if name in used}

    @property
    def evaluators(self) -> list[str]:
        """The evaluators that AWS is asked for."""
        settings = self.settings
        if self.plan.mode is Mode.ONLINE:
            found = (e["evaluatorId"] for config in self.learnt.online.values() for e in config.get("evaluators", ()))
            entries = settings.evaluators or list(found)
            return [choice.id for choice in parse_choices(entries)] if entries else []
        if self.plan.mode is Mode.LIVE and not any(case.converses for case in self.dataset.cases):
            return []
        if settings.spans_off and not settings.evaluators:
            return []
        names = [choice.id for choice in parse_choices(settings.evaluators) if choice.id not in MATCHERS]
        refusals = any(check.needs_refusal_judge for case in self.dataset.cases for check in case.every_check)
        return list(dict.fromkeys(names + [REFUSAL] * bool(names and refusals)))

    @property
    def _uses_model(self) -> bool:
        """Whether the input `model` may play a user, or judge ground truth."""
        cases = self.dataset.cases if self.plan.mode not in (Mode.BATCH, Mode.ONLINE, Mode.MERGE) else ()
        return any(statements_of(case) or (self.is_live and case.is_simulated) for case in cases)

    @cached_property
    def rubrics(self) -> dict[str, Rubric]:
        return {name: file.rubric for name, file in load_rubrics(self.dataset).items()}

    def permissions(self, account: Account, gaps: list[BadInput] | None = None) -> list[Permission]:
        """Every permission that the run needs. Bad input is raised, or added to `gaps` if that is given."""
        found: dict[object, Permission] = {}
        for kind in (self._to_reach, self._to_sign_in, self._to_evaluate, self._to_read_facts, self._to_read_traffic):
            try:
                found |= {(permission.action, permission.resources): permission for permission in kind(account)}
            except BadInput as error:
                if gaps is None:
                    raise
                gaps.append(error)
        return list(found.values())

    def refresh_secret(self, identity: Identity) -> str | None:
        """The secret that a rotated refresh token would be written back to."""
        if identity.grant != "refresh_token":
            return None
        return identity.refresh_token.secret if identity.refresh_token else self._own_secret(identity)

    def _own_secret(self, identity: Identity) -> str | None:
        place = identity.secret
        return place.secret or self._read(place) if isinstance(place, Reference) else place

    def _read(self, place: Reference | str) -> str:
        """A reference's value, or `*` for one in a secret, which is not looked up."""
        return "*" if isinstance(place, Reference) and place.secret else self.clients.vault.read(place)

    def _to_reach(self, account: Account) -> Permissions:
        has_tokens = bool(self.settings.client_id or self.settings.secret_id or self.identities)
        for runtime in self.runtimes:
            yield from _of_runtime(
                account, runtime, is_signed=not self.learnt.takes_tokens.get(runtime.arn, has_tokens)
            )
        gateways = filter(None, map(gateway_at, self.settings.mcp_url))
        for gateway, region in gateways if self.is_live and not has_tokens else ():
            yield from account.needs(Feature.GATEWAY, gateway=gateway, region=region)
        for group in self.span_groups:
            yield from account.needs(Feature.SPANS, group=group)
        if self.span_groups and self.is_live:
            yield from account.needs(Feature.TRANSACTION_SEARCH)

    def _to_sign_in(self, account: Account) -> Permissions:
        identities = self.identities.values()
        named_in = [value.model_dump() for value in (*identities, *self.rubrics.values())]
        own = [self.settings.secret_id if self.is_live else None, *map(self._own_secret, identities)]
        for secret in filter(None, [*own, *texts_under("secret", named_in)]):
            yield from of_secret(account, Feature.SECRET, secret)
        for secret in filter(None, map(self.refresh_secret, identities)):
            yield from of_secret(account, Feature.WRITE_BACK, secret)

    def _to_evaluate(self, account: Account) -> Permissions:
        if self.settings.model and not self.settings.model_endpoint and self._uses_model:
            yield from of_model(account, Feature.MODEL, self.settings.model)
        judges = self.plan.mode is not Mode.ONLINE
        for name in self.evaluators:
            kinds = {"Builtin": Feature.BUILT_IN, "ThirdParty": Feature.THIRD_PARTY}
            needed = account.needs(kinds.get(name.partition(".")[0], Feature.CUSTOM), evaluator=name)
            yield from (permission for permission in needed if judges or not permission.action.endswith(":Evaluate"))
            described = self.learnt.evaluators.get(name, {})
            for key in texts_under("kmsKeyArn", described):
                yield from account.needs(Feature.EVALUATOR_KEY, key_arn=key)
            if judges and "." not in name:
                yield from _of_evaluators_model(account, described)
            for function in texts_under("lambdaArn", described) if judges else ():
                yield from account.needs(Feature.LAMBDA, function_arn=function)

    def _to_read_facts(self, account: Account) -> Permissions:
        if managed := self.plan.managed_dataset:
            yield from account.needs(Feature.DATASET, dataset=managed.id, region=managed.region or account.region)
        places: list[str | Memory] = [
            place for case in self.dataset.cases for place in case.scenario.artifacts.values()
        ]
        for rubric in self.rubrics.values():
            places += rubric.sources.values()
            if rubric.assertions and rubric.judge and not rubric.judge.endpoint:
                yield from of_model(account, Feature.JUDGE, rubric.judge.model)
            if rubric.guardrail:
                name = self._read(rubric.guardrail.id)
                arn = name if name.startswith("arn:") else account.arn("bedrock", f"guardrail/{name}")
                yield from account.needs(Feature.GUARDRAIL, guardrail_arn=arn)
        for place in places:
            if isinstance(place, Memory):
                memory = self._read(place.memory).rpartition("/")[2]
                yield from account.needs(Feature.MEMORY, memory=memory, namespace=PLACEHOLDER.sub("x", place.namespace))
        for bucket, key in _objects(place for place in places if isinstance(place, str)):
            yield from account.needs(Feature.S3_SOURCE, bucket=bucket, key=key)
        if found := _in_s3(self.settings.archive or ""):
            yield from account.needs(Feature.ARCHIVE, bucket=found[0], prefix=f"{found[1].strip('/')}/".lstrip("/"))

    def _to_read_traffic(self, account: Account) -> Permissions:
        if self.plan.mode is Mode.BATCH:
            yield from account.needs(Feature.BATCH)
            if self.agent and self.agent.is_harness:
                yield from _of_runtime(account, self.agent, is_signed=False)
            for group in self.span_groups:
                yield from account.needs(Feature.BATCH_SPANS, group=group)
        for name, config in self.learnt.online.items():
            yield from account.needs(Feature.ONLINE, config=name)
            for group in result_groups(name, config):
                yield from account.needs(Feature.ONLINE_RESULTS, group=group)


def _of_runtime(account: Account, runtime: Runtime, *, is_signed: bool) -> Permissions:
    """The permissions to describe a runtime or harness, and to invoke it if calls to it are signed."""
    names = {runtime.kind: runtime.id, "qualifier": runtime.qualifier, "arn": runtime.arn}
    yield from account.needs(Feature.HARNESS if runtime.is_harness else Feature.RUNTIME, **names)
    if is_signed:
        yield from account.needs(Feature.SIGNED_HARNESS_CALLS if runtime.is_harness else Feature.SIGNED_CALLS, **names)


def _of_evaluators_model(account: Account, evaluator: Document) -> Permissions:
    """What a custom evaluator's model needs, since the service calls it as the gate's role."""
    for model in texts_under("modelId", evaluator):
        yield from of_model(account, Feature.STREAMED_MODEL, model)
    if any(values_under("responsesEvaluatorModelConfig", evaluator)):
        yield from account.needs(Feature.RESPONSES_MODEL)


def of_model(account: Account, feature: Feature, model: str) -> Permissions:
    """The permissions to call a model. An inference profile forwards the call to its model in other regions."""
    name = model.rpartition("/")[2]
    profile = _PROFILE.fullmatch(name)
    foundation = f"arn:{account.partition}:bedrock:{'*' if profile else account.region}::foundation-model/"
    usual = account.arn("bedrock", f"inference-profile/{name}") if profile else foundation + name
    yield from account.needs(feature, model_arn=model if model.startswith("arn:") else usual)
    if profile:
        yield from account.needs(feature, model_arn=foundation + profile[1])


def of_secret(account: Account, feature: Feature, secret: str) -> Permissions:
    """The permissions for a secret, whose ARN is its name and six characters that AWS chooses."""
    arn = secret if secret.startswith("arn:") else account.arn("secretsmanager", f"secret:{secret}-??????")
    return account.needs(feature, secret_arn=arn, secret=secret)


def _in_s3(address: str) -> tuple[str, str] | None:
    bucket, _, key = address[len("s3://") :].partition("/")
    return (bucket, key) if address.lower().startswith("s3://") else None


def _objects(addresses: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Buckets and keys. Many keys would outgrow a policy, so their common start stands for them."""
    buckets: dict[str, set[str]] = {}
    for bucket, key in filter(None, map(_in_s3, addresses)):
        buckets.setdefault(bucket, set()).add(PLACEHOLDER.sub("*", key))
    for bucket, found in buckets.items():
        keys = sorted(found)
        start = commonprefix(keys)  # noqa: RUF071 (these are not paths)
        yield from ((bucket, key) for key in (keys if len(keys) <= MOST_KEYS else [f"{start}*"]))


def texts_under(wanted: str, tree: Json) -> Iterator[str]:
    return (value for value in values_under(wanted, tree) if isinstance(value, str))


def values_under(wanted: str, tree: Json) -> Iterator[Json]:
    """The values of a key, at any depth."""
    members = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
    for key, value in members:
        if key == wanted:
            yield value
        yield from values_under(wanted, value)
