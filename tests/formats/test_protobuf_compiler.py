from concurrent.futures import ThreadPoolExecutor

import pytest
from google.protobuf.descriptor_pool import DescriptorPool

from gateway.errors import SchemaError
from gateway.formats.protobuf.compiler import compile_file, compile_sources

HEAD = 'syntax = "proto3";\n'


def test_bundled_imports_resolve_without_being_supplied():
    text = """
    import "google/protobuf/timestamp.proto"; import "google/type/money.proto";
    import "google/type/datetime.proto";
    import "confluent/meta.proto"; import "confluent/type/decimal.proto";
    import "buf/validate/validate.proto";
    message A {
      google.type.Money price = 1 [(confluent.field_meta) = {doc: "x"}];
      confluent.type.Decimal rate = 2;
      string id = 3 [(buf.validate.field).string.uuid = true];
    }"""
    files = compile_sources({"a.proto": HEAD + text}).file
    pool = DescriptorPool()
    for file in files:
        pool.Add(file)
    assert files[-1].name == "a.proto"
    assert pool.FindMessageTypeByName("A").fields[1].message_type.full_name == "confluent.type.Decimal"


@pytest.mark.parametrize(
    ("body", "words"),
    [("\nmessage A { strin a = 1; }", '"strin" is not defined'), ('\nimport "gone.proto";', "was not found")],
)
def test_a_fault_names_its_file_and_line_and_prints_nothing(body, words, capfd):
    with pytest.raises(SchemaError, match=f"^x/b.proto:3: .*{words}"):
        compile_sources({"a.proto": HEAD + 'import "x/b.proto";', "x/b.proto": HEAD + body}, ["a.proto"])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["../outside.proto", "{folder}/outside.proto", "a/../../outside.proto"])
def test_a_name_that_leaves_the_folder_is_refused(name, tmp_path):
    name = name.format(folder=tmp_path)
    (tmp_path / "include").mkdir()
    (tmp_path / "outside.proto").write_text(HEAD)
    for sources in ({name: "overwritten"}, {"a.proto": f'{HEAD}import "{name}";'}):
        with pytest.raises(SchemaError, match="not an import path"):
            compile_sources(sources, include=[tmp_path / "include"])
    assert (tmp_path / "outside.proto").read_text() == HEAD


@pytest.mark.parametrize("name", ["orders-value", "--version", "@list", "a b=c.proto", "é.proto"])
def test_any_subject_can_name_a_root(name):
    assert [file.name for file in compile_sources({name: HEAD}).file] == [name]


def test_a_file_finds_imports_above_it_in_any_encoding(tmp_path):
    folder = tmp_path / "shop/v1"
    folder.mkdir(parents=True)
    (folder / "money.proto").write_text(HEAD + "package shop.v1; message Money {}", encoding="utf-16")
    (folder / "order.proto").write_text(
        HEAD
        + 'package shop.v1; /* import "../no"; */ import "shop/v1/money.proto"; message O { Money m = 1; }'
    )
    names = [file.name for file in compile_file(folder / "order.proto").file]
    assert names == ["shop/v1/money.proto", "shop/v1/order.proto"]


def test_threads_get_their_own_results():
    def name_of(index):
        return compile_sources({"a.proto": f"{HEAD}message M{index} {{}}"}).file[0].message_type[0].name

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(name_of, range(3))) == ["M0", "M1", "M2"]
