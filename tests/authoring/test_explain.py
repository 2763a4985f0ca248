import ast

from tests.contract.writing import STORED, odcs
from tests.support.environment import ROOT
from tests.validation.harness import contract_text


def places_of(cli, path):
    found = {}
    for term in cli("explain", path, "--format", "json").json_lines:
        found.setdefault(term["enforced"], set()).add(term["term"])
    return found


def test_each_term_is_listed_where_it_is_enforced(cli):
    found = places_of(cli, STORED / "rides.odcs.yaml")
    assert found["record"] >= {
        *(
            "ride_id.required",
            "ride_id.duplicate",
            "bike.range",
            "plan.enum",
            "stops.dock.pattern",
            "tombstones",
        ),
        *("fare.expression", "annual_is_free", "ended_at.late", "ended_at.future", "ended_at.out_of_order"),
    }
    assert found["alert"] == {
        *("median", "annual_share", "weekends", "event_time", "latency", "frequency", "errorRate", "owner"),
        *("phone.required", "retention", "endOfSupport", "errorBudget", "haltAbove"),
    }
    assert found["audit"] == {"few_free", "bike.relationship"}
    assert found["ci"] >= {"signed_off", "grain", "fare.definition", "fare.unit", "consumer", "deletes"}
    assert found["nowhere"] == {"polite"}


def test_a_term_that_cannot_be_checked_is_not_also_claimed_for_the_record(cli, tmp_path):
    path = tmp_path / "c.yaml"
    path.write_text(
        odcs(
            "{name: a, logicalType: string, logicalTypeOptions: {format: isbn}}",
            "{name: b, customProperties: [{property: derivation, value: from the ledger}]}",
        )
    )
    found = places_of(cli, path)
    assert found["record"] == {"format", "a.type"}
    assert found["nowhere"] == {"format on a", "b.expression"}
    assert "b.derivation" in found["ci"]


def test_the_text_gives_line_name_and_meaning(cli):
    lines = [" ".join(line.split()) for line in cli("explain", STORED / "payouts.map.yaml").out.splitlines()]
    assert "payouts-in -> finance.payouts; errors go to finance.payouts.dlq" in lines
    assert "9 paid.range paid has at most 7 digits, 2 of them after the point" in lines
    assert "4 landed_by each day has a record by 07:15 UTC" in lines


def test_one_stream_of_a_folder_can_be_chosen(cli):
    terms = cli("explain", STORED, "--stream", "repair", "--format", "json").json_lines
    assert {term["topic"] for term in terms} == {"workshop.repairs", None}


def test_a_contract_that_cannot_run_is_not_explained_as_if_it_could(cli, tmp_path):
    (tmp_path / "c.yaml").write_text(odcs(stream="{eventTime: a}"))
    result = cli("explain", tmp_path / "c.yaml")
    assert (result.status, result.out) == (2, "")


def test_it_says_which_rules_run_by_column(cli):
    orders = ROOT / "contracts/orders.odcs.yaml"
    by_column = {
        term["term"]: term["by_column"] for term in cli("explain", orders, "--format", "json").json_lines
    }
    assert by_column["order_id.pattern"]
    assert not by_column["changed_at.out_of_order"]
    text = cli("explain", ROOT / "contracts").out
    assert "which run for each record: order_id+status.duplicate, changed_at.out_of_order" in text
    assert "page-views: not by column: it is JSON" in text


def test_the_code_names_fields_and_rules_and_holds_no_text_of_the_contract(cli, tmp_path):
    hostile = '"x\\nimport os #\\u202e\\\\"'
    (tmp_path / "c.yaml").write_text(
        odcs(
            "{name: Order ID, logicalType: string, logicalTypeOptions: {maxLength: 3}}",
            f"{{name: {hostile}, logicalType: string, logicalTypeOptions: {{minLength: 1}}}}",
        )
    )
    code = cli("explain", tmp_path / "c.yaml", "--code").out
    assert "# Order ID.length: fails where it has more than 3 characters" in code
    assert "if not len(order_id_1) <= 3:" in code
    tree = ast.parse(code)
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.Import)]
    assert not [
        node for node in ast.walk(tree) if isinstance(node, ast.Constant) and "import" in str(node.value)
    ]


def test_the_code_of_a_registrys_records_needs_a_schema_file(cli, tmp_path):
    (tmp_path / "c.json").write_text(contract_text(format="avro"))
    result = cli("explain", tmp_path / "c.json", "--code")
    assert (result.status, "names no schemaFile" in result.err) == (2, True)
