import re

from hypothesis import given, settings
from hypothesis import strategies as st

from regrain.extraction.features.tokenizer import BOUNDARY, tokenize


def split_tokens(*texts):
    tokens = tokenize(texts)
    indices = range(len(tokens))
    return [tokens.get_text(i, i + 1) for i in indices if tokens.kind[i] != BOUNDARY]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("aZé東9 \t\r\n.-😀\0", max_size=12), min_size=1, max_size=4))
def test_tokens_match_reference_regex(texts):
    assert split_tokens(*texts) == [
        t for text in texts for t in re.findall(r"[^\W\d_東]+|\d+|\S", text)
    ]


def test_unspaced_scripts_have_a_token_per_letter_with_its_marks():
    assert split_tokens("北京A座12号 タワー ที่อ 서울시") == [
        *("北", "京", "A", "座", "12", "号", "タ", "ワ", "ー", "ที่", "อ", "서울시")
    ]


def test_combining_characters_join_previous_token():
    assert split_tokens("cafe\u0301 ❤\ufe0f हिन्दी") == ["cafe\u0301", "❤\ufe0f", "हिन्दी"]


def test_word_hashes_ignore_case_and_accents():
    assert len(set(tokenize(["Été ETE e\u0301te\u0301"]).word[1:-1])) == 1
    assert len(set(tokenize(["한 하 on no"]).word[1:-1])) == 4
