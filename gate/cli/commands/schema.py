"""The `agentcore-eval schema` command."""

import click


@click.command("schema")
@click.argument("kind", type=click.Choice(["suite", "rubric"]), default="suite")
def command(kind: str) -> None:
    """Print the JSON Schema of a suite or a rubric, for editors."""
    from gate.authoring.schema.generate import schema_text

    click.echo(schema_text(kind), nl=False)
