import pytest

from gateway.errors import UsageError
from gateway.textfiles import read_text

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["unmarked", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
def test_every_unicode_encoding_gives_the_same_text(tmp_path, encoding, mark):
    for text in ("a", "a\u0100", "# 一 café 🙂\nb\nc\n"):
        saved = mark + text.replace("\n", "\r\n", 1).replace("b\n", "b\r")
        (tmp_path / "file").write_bytes(saved.encode(encoding))
        assert read_text(tmp_path / "file") == text


def test_a_windows_code_page_is_refused_with_its_line(tmp_path):
    (tmp_path / "file").write_bytes("a\ncafé\n".encode("cp1252"))
    with pytest.raises(UsageError, match="file:2: byte 0xe9 is not valid UTF-8; save the file as UTF-8"):
        read_text(tmp_path / "file")
