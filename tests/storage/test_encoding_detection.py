import pytest

from regrain.errors import InputError
from regrain.storage.text_files import TextFile, read_text

WESTERN_NAMES = [
    "Orléans Nîmes Béziers Besançon Châteauroux Évry",
    "Muñoz Ibáñez García Peña Sánchez",
    "Niccolò Forlì Cantù Nicolò",
    "Müller Köln Gießen Jürgen",
    "João Conceição Gonçalves",
    "Søren Århus Næstved Tromsø",
    "£5 £12",
    "20°C 21°C",
    "O’Neil “Al”",
    "Zoë",
]


def build_table(names):
    return "id,name\n" + "".join(f"{n},{name}\n" for n, name in enumerate(names.split() * 8))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", "北京市 上海市 广州市 深圳市 王伟 李娜 张敏"),
        ("big5", "臺北市 高雄市 臺中市 陳怡君 林志明"),
        ("euc-kr", "서울특별시 부산광역시 김민준 이서연"),
        ("shift-jis", "東京都 大阪府 さいたま市 佐藤 スズキ"),
        ("euc-jp", "東京都 大阪府 さいたま市 佐藤 スズキ"),
        ("iso-2022-jp", "東京都 大阪府 さいたま市"),
        ("cp1251", "Москва Новосибирск Иванов Петрова"),
        ("koi8-r", "Москва Новосибирск Иванов Петрова"),
        ("cp1253", "Αθήνα Θεσσαλονίκη Πάτρα"),
        ("utf-32", "Αθήνα Köln"),
        ("utf-16-le", "Москва Köln"),
        *(("cp1252", names) for names in WESTERN_NAMES),
    ],
)
def test_encoding_is_detected(tmp_path, encoding, names):
    (path := tmp_path / "a.csv").write_bytes(build_table(names).encode(encoding))
    assert read_text(path) == build_table(names)


@pytest.mark.parametrize(
    ("encoding", "names", "expected"),
    [
        ("cp1251", "Иванова Петрова Сидорова Козлова", "'а', 'в', 'о'"),
        ("gb18030", "王伟 王娜 王敏 李静 张磊 刘洋", "'王'"),
    ],
)
def test_note_shows_decoded_characters_and_no_name(tmp_path, encoding, names, expected):
    (path := tmp_path / "a.csv").write_bytes(build_table(names).encode(encoding))
    list((file := TextFile(path)).iter_chunks())
    assert file.notes == [
        f"The text is read as {encoding}, with characters such as {expected} "
        "(--encoding changes that)."
    ]


def test_invalid_byte_in_utf8_is_located(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(build_table("Köln").encode() + b"8,K\xf6ln\n")
    with pytest.raises(InputError, match="line 10: byte 0xF6 is not utf-8"):
        read_text(path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_single_nul_does_not_change_the_encoding(tmp_path, encoding):
    text = "\0" + build_table(WESTERN_NAMES[0]) * 100
    (path := tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_text(path) == text
