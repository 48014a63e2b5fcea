import pytest

from regrain.errors import InputError
from regrain.storage.documents import DocumentReader


def test_rows_that_the_table_reader_dropped_are_errors(tmp_path):
    rows = "".join(f"{number},Invoice {number} is due,{number}.50\n" for number in range(10, 20))
    (path := tmp_path / "in.csv").write_text(f"id,text,amount\n{rows}\n20,Invoice 20 is due\n")
    with pytest.raises(InputError, match="Row 13 has fewer cells"):
        list(DocumentReader([path]))
