from pathlib import Path

import click

from texbench.cli.console import DIFFERENT, DONE
from texbench.cli.shared import PATH, Invocation, config_options


@click.command("verify")
@click.argument("config", type=PATH)
@click.option(
    "--against", type=PATH, metavar="FILE", help="Compare with this CSV, not with the config's `expect` file."
)
@click.option("--tolerance", type=click.FloatRange(0, 100), metavar="POINTS", help="In percentage points.")
@click.option("--update", is_flag=True, help="Pin this run's numbers as the expected ones.")
@config_options
def command(invocation: Invocation, config: Path, against: Path | None, tolerance: float | None, update: bool) -> int:
    """Rerun without the cache, and compare with expected numbers.

    A difference, or an expected row that the run did not produce, exits with status 1.

    \b
    Example:
      texbench verify configs/celiac_lopo.yaml
    """
    from texbench.cli.kinds import pins
    from texbench.experiment import verify
    from texbench.files import write_file
    from texbench.outputs import check_output
    from texbench.report.records import results
    from texbench.report.sentences import plural
    from texbench.report.table import Table
    from texbench.report.terminal import mismatch_text

    options = invocation.config(config)
    file = verify.expected_file(options, config, against, update)
    if update:
        check_output(file, pins(verify.PINNED_COLUMNS), [config, *options.data_files])
    expectations = [] if update else verify.read_expectations(file)
    result = verify.rerun(options, invocation.runtime(), expectations)
    invocation.warn(result.warnings)
    data = " (simulated data)" if result.simulated else ""
    if update:
        write_file(file, Table(verify.PINNED_COLUMNS, results(result).rows).csv(result.findings.origin))
        invocation.say(f"Pinned {plural(len(result.estimates), 'row')} in {file}{data}.")
        return DONE
    if tolerance is None:
        tolerance = options.expect.tolerance if options.expect else 0
    if mismatches := list(verify.mismatches(expectations, result, tolerance)):
        click.echo(mismatch_text(mismatches, f"Differences from {file}, at a tolerance of {tolerance:g} points{data}"))
        if hint := verify.upgrade_hint(expectations, options):
            click.echo(hint)
        return DIFFERENT
    invocation.say(f"All {len(expectations)} numbers in {file} hold, within {tolerance:g} points{data}.")
    return DONE
