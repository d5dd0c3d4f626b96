"""The conformance suite's agent, with its tools marked as stubbable. It takes the arguments of serve.py."""

import functools
import runpy

import shop
from agentcore_eval_tap import stubbable
from strands_shop import really


def marked(function):
    @functools.wraps(function)
    def noted(*arguments, **named):
        really(function.__name__)
        return function(*arguments, **named)

    setattr(shop, function.__name__, stubbable(noted))
    return getattr(shop, function.__name__)


shop.SUPPORT_TOOLS = tuple(map(marked, shop.SUPPORT_TOOLS))
runpy.run_module("serve")
