"""The Cognito pool, its clients and test users, and the secrets that hold their credentials."""

from pathlib import Path

from aws_cdk import Aws, Duration, Fn, RemovalPolicy, SecretValue, Stack, triggers
from aws_cdk import aws_cognito as cognito
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from infra.names import GATE_SECRETS, PREFIX

ROLES = ("finance", "hr")
RESOURCE_SERVER = "assistant"
SCOPES = {
    "clock": "Read the time",
    "stock-price": "Read share prices",
    "headcount": "Read headcounts",
    "payments": "Pay invoices",
}
MACHINE_SCOPE = f"{RESOURCE_SERVER}/clock"


class Identities(Construct):
    def __init__(self, scope: Construct, id: str, *, stage: str) -> None:
        super().__init__(scope, id)
        self._stage = stage
        self.pool = cognito.UserPool(
            self,
            "Pool",
            self_sign_up_enabled=False,
            account_recovery=cognito.AccountRecovery.NONE,
            password_policy=cognito.PasswordPolicy(min_length=32),
            removal_policy=RemovalPolicy.DESTROY,
        )
        # A domain is unique across accounts, and the start of the stack's id is random.
        unique = Fn.select(0, Fn.split("-", Fn.select(2, Fn.split("/", Aws.STACK_ID))))
        domain = self.pool.add_domain(
            "Domain", cognito_domain=cognito.CognitoDomainOptions(domain_prefix=f"{PREFIX}-{stage}-{unique}")
        )
        self._resource_server = self.pool.add_resource_server(
            "Tools",
            identifier=RESOURCE_SERVER,
            scopes=[
                cognito.ResourceServerScope(scope_name=name, scope_description=why) for name, why in SCOPES.items()
            ],
        )

        gate, agent, sign_in = self._machine_client("Gate"), self._machine_client("Agent"), self._sign_in_client()
        self.clients = [gate, agent, sign_in]

        grant = {"token_endpoint": f"{domain.base_url()}/oauth2/token", "scope": MACHINE_SCOPE}
        self.gate_secret = self._gate_secret("machine", _credentials(gate) | grant, generate="tap_key")
        agent_fields = {name: SecretValue.unsafe_plain_text(ref) for name, ref in (_credentials(agent) | grant).items()}
        self.agent_secret = secretsmanager.Secret(
            self,
            "AgentSecret",
            secret_object_value=agent_fields | {"tap_key": self.gate_secret.secret_value_from_json("tap_key")},
        )
        self.user_secrets = self._test_users(sign_in)

    def _machine_client(self, name: str) -> cognito.UserPoolClient:
        client = self.pool.add_client(
            name,
            generate_secret=True,
            auth_flows=cognito.AuthFlow(user_srp=False),  # left out, it would also let users sign in
            o_auth=cognito.OAuthSettings(
                flows=cognito.OAuthFlows(client_credentials=True), scopes=[cognito.OAuthScope.custom(MACHINE_SCOPE)]
            ),
        )
        client.node.add_dependency(self._resource_server)
        return client

    def _sign_in_client(self) -> cognito.UserPoolClient:
        return self.pool.add_client(
            "SignIn",
            generate_secret=True,
            auth_flows=cognito.AuthFlow(user_password=True),
            disable_o_auth=True,
            prevent_user_existence_errors=True,
        )

    def _test_users(self, client: cognito.UserPoolClient) -> dict[str, secretsmanager.Secret]:
        secrets = {
            role: self._gate_secret(f"{role}-user", _credentials(client) | {"username": f"{role}-user"}, "password")
            for role in ROLES
        }
        set_passwords = triggers.TriggerFunction(
            self,
            "SetPasswords",
            runtime=lambda_.Runtime.PYTHON_3_13,
            code=lambda_.Code.from_asset(str(Path(__file__).with_name("set_passwords")), exclude=["__pycache__"]),
            handler="handler.handle",
            timeout=Duration.minutes(1),
            log_group=logs.LogGroup(self, "SetPasswordsLog", removal_policy=RemovalPolicy.DESTROY),
            environment={
                "USER_POOL_ID": self.pool.user_pool_id,
                "SECRET_IDS": ",".join(secret.secret_arn for secret in secrets.values()),
            },
            execute_after=[self._member_of(role) for role in ROLES],
        )
        self.pool.grant(set_passwords, "cognito-idp:AdminSetUserPassword")
        for secret in secrets.values():
            secret.grant_read(set_passwords)
        return secrets

    def _member_of(self, role: str) -> Construct:
        """A user in the role's group. Groups reach the access token as `cognito:groups`; custom attributes do not."""
        pool_id = self.pool.user_pool_id
        group = cognito.CfnUserPoolGroup(self, f"{role}-group", user_pool_id=pool_id, group_name=role)
        user = cognito.CfnUserPoolUser(
            self, f"{role}-user", user_pool_id=pool_id, username=f"{role}-user", message_action="SUPPRESS"
        )
        return cognito.CfnUserPoolUserToGroupAttachment(
            self, f"{role}-membership", user_pool_id=pool_id, group_name=group.ref, username=user.ref
        )

    def _gate_secret(self, name: str, fields: dict[str, str], generate: str) -> secretsmanager.Secret:
        return secretsmanager.Secret(
            self,
            f"{name}-secret",
            secret_name=f"{GATE_SECRETS}/{self._stage}/{name}",
            generate_secret_string=secretsmanager.SecretStringGenerator(
                secret_string_template=Stack.of(self).to_json_string(fields),
                generate_string_key=generate,
                password_length=48,
                exclude_punctuation=True,
            ),
        )


def _credentials(client: cognito.UserPoolClient) -> dict[str, str]:
    """References that CloudFormation resolves when it deploys. The template holds no value."""
    return {"client_id": client.user_pool_client_id, "client_secret": client.user_pool_client_secret.unsafe_unwrap()}
