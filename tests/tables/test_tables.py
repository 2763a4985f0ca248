from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from gateway.errors import UsageError
from gateway.tables.columns import settle_columns
from gateway.tables.layout import find_table, folded
from gateway.tables.notations import CellType

CLEAN = "day,region,net_amount\n2030-03-02,NO,1254.50\n2030-03-14,Zürich,-0.25\n"
ROWS = [
    {"day": date(2030, 3, 2), "region": "NO", "netamount": Decimal("1254.50")},
    {"day": date(2030, 3, 14), "region": "Zürich", "netamount": Decimal("-0.25")},
]


@pytest.fixture
def read(tmp_path):
    def read(content, expected=(), wanted=None):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = find_table(path, expected)
        readings = dict(
            zip(map(folded, table.header.cells), settle_columns(table, wanted or {}), strict=True)
        )
        for name, reading in readings.items():
            if cell := reading.ambiguous or reading.odd:
                raise reading.complaint(table, name, cell.text)
        return [
            {name: reading.value(text) for (name, reading), text in zip(readings.items(), cells, strict=True)}
            for _, cells in table.rows()
        ]

    return read


SAVED = {
    "clean": CLEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "underlined header": CLEAN.replace("\n", "\n---,,-\n", 1),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Ledger, March\n\n" + CLEAN,
    "padded title": "Ledger,,\nExported,2030-04-01,\n" + CLEAN,
    "header case": CLEAN.replace("day,region,net_amount", "DAY, Region , Net Amount"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "German": "Bücher, März;;\nday;region;net_amount\n02.03.2030;NO;1.254,50\n14.03.2030;Zürich;-0,25\n",
    "American": 'day,region,net_amount\n3/2/2030,NO,"1,254.50"\n3/14/2030,Zürich,(0.25)\n',
    "full-width digits": CLEAN.replace("1254.50", "１２５４．５０"),
}


@pytest.mark.parametrize("expected", [(), ("day", "net_amount")])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form, expected):
    assert read(SAVED[form], expected) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;amount\na;1.234\n", r"t.csv:2: amount: 1.234 can be read with a decimal mark or"),
        ('id,amount\na,5\nb,"1,234"\n', r"t.csv:3: amount: 1,234 can be read with a decimal mark or"),
        ("id,day\na,01/02/2030\n", r"t.csv:2: day: 01/02/2030 can be read day first or month first"),
        ("id;amount\na;1,5\nb;2.5\n", r"t.csv:3: amount: 2.5 is not a number, or not written like the rest"),
        ("id,amount\na,#DIV/0!\nb,2\nc,3\n", r"t.csv:2: amount: #DIV/0! is not a number"),
        ("id,amount\na,1\nb,75,50\n", r"t.csv:3: the row has 3 cells, and the header on line 1 has 2"),
        ("id,x,amount\na,b,1\nc,d\n", r"t.csv:3: the row has 2 cells"),
        ("id,x,amount\na,b,1\nTotal,,1\n", r"t.csv:3: the last row is a total"),
        ('id,amount\na,1\n"b,2\nc,3\n', r"t.csv:3: a double quote is out of place or never closed"),
        ("id,ID\na,1\n", r'two columns are called "id"'),
        ("1,2\n3,4\n", r"there is no header"),
        ("\n\n", r"the file is empty"),
        ("id,city\n1,Zürich\n".encode("cp1252"), r"t.csv:2: byte 0xfc is not valid UTF-8"),
        (b"PK\x03\x04....", r"save the sheet as CSV"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_line_and_cause(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("a;b\n1.234;0,5\n", Decimal(1234)),
        ("a;b\n1.234;0.5\n", Decimal("1.234")),
        ("a,b\n1.234,x\n", Decimal("1.234")),
        ("a\n01/02/2030\n13/02/2030\n", date(2030, 2, 1)),
        ("a\n2030-02-01 1:05 PM UTC\n", datetime(2030, 2, 1, 13, 5, tzinfo=UTC)),
        ("a\n10115\n01067\n", "10115"),
        ("a\nNA\nEU\n", "NA"),
        ("a\nn/a\n2\n", None),
        ('a,b\n"x\n\ny; z",1\n', "x\n\ny; z"),
    ],
)
def test_the_rest_of_the_file_settles_what_a_cell_means(read, content, value):
    assert read(content)[0]["a"] == value


def test_expected_names_tell_the_header_from_a_title_of_the_same_width(read):
    assert read("Customers, March\nid,country\na,NO\n", ["id"]) == [{"id": "a", "country": "NO"}]


def test_a_known_type_is_held_to(read):
    assert read("a,b\nNO,007\n", wanted={0: CellType.BOOLEAN, 1: CellType.NUMBER}) == [{"a": False, "b": 7}]
