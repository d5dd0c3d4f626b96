from gate.model.results import unmeasured
from gate.report.plain import plain_lines
from gate.report.redacted import without_text
from gate.verdict.conclude import conclude
from tests.archive.making import findings


def test_a_servers_words_about_the_whole_run_stay_out_of_a_public_log():
    problem = unmeasured("run", "The MCP server did not answer.", detail="Ann Lee is overdrawn")
    public = without_text(conclude(findings([1]).replace(judgements=(problem,))))
    assert "Ann Lee" not in public.model_dump_json() + "".join(plain_lines(public))
    assert "The MCP server did not answer." in public.reasons
