"""Stubs in a conversation with a simulated user."""

from gate.model.simulation import Ending
from tests.conversation.simulated import ScriptedSimulator, scenario


def test_stubs_answer_in_the_turns_that_the_model_wrote(shop, cloud):
    model = ScriptedSimulator(cloud)
    model.follows("Refund 7", "Try 7 again")
    stubs = {"refund": [{"call": 1, "error": "Down"}, {"result": "Refunded"}]}
    report = shop.evaluate([scenario(stubs=stubs, contains="Refunded")], **model.inputs)
    assert (report.verdict, shop.refunded) == ("pass", [])
    assert report.scenarios[0].trials[0].simulation.ending is Ending.DONE
    assert "Down" in model.asked[1].replies[-1]
