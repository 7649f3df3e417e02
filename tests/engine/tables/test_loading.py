import datetime

import numpy as np
import openpyxl
import pytest

from lesionlens.engine.errors import AmbiguousError, InputError, LimitError
from lesionlens.engine.tables import as_numbers, read_table

ALIASES = {"patient": ("patient id",), "x": ()}
CLEAN = "patient,x,site\n007,-3.5,Zürich\nP2,12,Oslo\n"


def saved(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("-", "−"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Our cohort, 2024\n\n" + CLEAN.replace("\nP2", "\n,,\nP2") + ",,\n\n",
        ' Patient_ID ,X (mm),site,\n"007", -3.5 ,Zürich,\nP2,1.2e1,"Oslo",\n',
    ],
)
def test_a_text_table_reads_the_same_however_it_was_saved(tmp_path, content):
    table = read_table(saved(tmp_path, content), ALIASES, required=["patient"])

    assert table.texts("patient").tolist() == ["007", "P2"]
    assert table.numbers("x").tolist() == [-3.5, 12]
    assert table.texts("site").tolist() == ["Zürich", "Oslo"]


def test_a_workbook_reads_as_its_user_sees_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this file"])
    sheet = book.create_sheet("Data")
    for row in (["Title"], [], ["Patient ID", "x", "day"], [7, 2.0, datetime.date(2024, 3, 1)]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "book.xlsx")

    table = read_table(tmp_path / "book.xlsx", ALIASES, required=["patient"])

    assert [table.texts(name)[0] for name in table.columns] == ["007", "2", "2024-03-01"]
    assert table.where(0).endswith("sheet “Data”, row 4")


@pytest.mark.parametrize(
    ("content", "error", "cause"),
    [
        ('patient,x\nP1,"1,234"\n', InputError, "row 2.*thousands or a decimal"),
        ("patient;x\nP1;1,5\nP2;2.5\n", AmbiguousError, "both decimal points and commas"),
        ("patient,x\nP1,1\nP2,1,5\nP3,2\n", InputError, "row 3 has more cells"),
        ("patient,x\nP1,left\n", InputError, "“left” is not a number"),
        ("patient,Patient ID,x\n1,2,3\n", AmbiguousError, "all mean “patient”"),
        ("name,x\nP1,1\n", InputError, "no column “patient”. Its columns are: name, x"),
        ('patient,x\n"P1,1\n', InputError, "unclosed quote"),
        ("\n\n", InputError, "is empty"),
        (b"\xd0\xcf\x11\xe0 old", InputError, "Save it as xlsx"),
        (b"PK\x03\x04 cut short", InputError, "damaged"),
        (b"\x89PNG\0\0", InputError, "neither a text table"),
        ("a," * 3000 + "\n", LimitError, "2,000 columns"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, content, error, cause):
    with pytest.raises(error, match=cause):
        read_table(saved(tmp_path, content), ALIASES, required=["patient"]).numbers("x")


def test_a_column_is_numbers_only_if_all_of_it_is():
    np.testing.assert_array_equal(as_numbers(["1,5", "", "N/A", "2"]), [1.5, np.nan, np.nan, 2])
    assert as_numbers(["1", "many"]) is None
    assert as_numbers(["", ""]) is None


def test_a_table_may_have_exactly_the_most_columns(tmp_path):
    def table_of(count):
        (tmp_path / "a.csv").write_text("\n".join([",".join(map(str, range(count)))] * 2))
        return read_table(tmp_path / "a.csv")

    assert len(table_of(2000).columns) == 2000
    with pytest.raises(LimitError):
        table_of(2001)
