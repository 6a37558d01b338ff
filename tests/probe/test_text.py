from invariants.report.text import printable, shorten


def test_printable_spells_out_what_steers_a_terminal():
    assert printable("아빠\x1b[2J\r\x9b\u202e\udc80\nok") == "아빠\\x1b[2J\\r\\x9b\\u202e\\udc80\nok"


def test_shorten_gives_one_line_within_the_limit():
    assert (shorten("a\n b", 3), shorten("abcdef", 4)) == ("a b", "abc…")
