"""The pytest plugin. Every pytest run loads this module, so it imports nothing more until its flag is given."""

from collections.abc import Generator

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("agentcore-eval")
    group.addoption(
        "--agentcore-eval", action="store_true", help="run the configured suite, one test for each scenario"
    )
    group.addoption("--agentcore-eval-config", metavar="FILE", help="the config file (default: agentcore-eval.yaml)")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    if config.getoption("agentcore_eval") or config.getoption("agentcore_eval_config"):
        from gate.pytest_plugin.suite import SuitePlugin

        # The gate runs scenarios side by side itself, and each of xdist's workers would run all of them.
        config.option.numprocesses = 0
        config.pluginmanager.register(SuitePlugin(config), "agentcore-eval-suite")
    return (yield)
