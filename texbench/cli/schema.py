import click


@click.command("schema")
def command() -> None:
    """Print the config's JSON Schema, for editors.

    \b
    Example:
      texbench schema > texbench.schema.json
    """
    import json

    from texbench.config.schema import config_schema

    click.echo(json.dumps(config_schema(), indent=2))
