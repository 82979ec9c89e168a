import pytest

from rulelang.support.files import source_of
from rulelang.syntax.formatter import tidy_text
from rulelang.syntax.parser import parse
from rulelang.syntax.printer import print_model


def test_wide_characters_line_up_on_screen():
    text = "a b {\n  c d {\n    低温 = 1    # x\n    warm = 2    # y\n  }\n  | 温度 | y |\n  | abcd | z |\n}\n"
    assert print_model(parse(source_of(text, "wide"))[0]) == text


@pytest.mark.parametrize(
    "text",
    [
        "show 1e999\n",
        "show 0 .a\n",
        "show 0.. .5\n",
        "if a then b or c, d\n",
        "if a then if b then c else d\n",
        "if a is not `very much` b then c\n",
    ],
)
def test_what_has_no_tidier_form_is_kept(text):
    assert tidy_text(source_of(text, "odd")) == text
