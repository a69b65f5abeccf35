import pytest


@pytest.fixture
def found(moderator):
    def find(post, **options):
        return [(post[each.start : each.end], each.kind) for each in moderator.classify([post], **options)[0].personal_data]

    return find


@pytest.mark.parametrize(
    ("typed", "kind"),
    [
        ("ana.o'neill+list@mail.example.org", "email"),
        ("ana at example dot org", "email"),
        ("ana [at] example (dot) co (dot) uk", "email"),
        ("ａｎａ＠example.org", "email"),
        ("a n a @ e x a m p l e . o r g", "email"),
        ("617-555-O1O8", "phone"),
        ("(617) 555-0108", "phone"),
        ("+44 20 7946 0958", "phone"),
        ("020 7946 0958", "phone"),
        ("six one seven five five five oh one zero eight", "phone"),
        ("6 1 7 5 5 5 0 1 0 8", "phone"),
        ("".join(f"{digit}\ufe0f\u20e3" for digit in "6175550108"), "phone"),
        ("4111 1111 1111 1111", "card"),
        ("3782-822463-10005", "card"),
        ("GB82 WEST 1234 5698 7654 32", "iban"),
        ("203.0.113.42", "ip"),
        ("2001:db8::8a2e:370:7334", "ip"),
    ],
    ids=ascii,
)
def test_each_kind_is_found_with_its_exact_span(found, typed, kind):
    assert found(f"🎉 it is {typed} I think.") == [(typed, kind)]


@pytest.mark.parametrize(
    "post",
    [
        "order 617-555-0108 has shipped",
        "on 2024-03-15 at 12:30:45, or 15/03/2024",
        "version 10.200.3.4 and 1.2.3.4",
        "ISBN 978-0-306-40615-7 or 0306406152",
        "4111 1111 1111 1112 and GB83 WEST 1234 5698 7654 32",
        "it costs 1,234,567,890 or 3.1415926535",
        "look at example dot com, or meet at the park. Net gain",
        "icon@2x.png, git@example.org:ana/site.git, @ana@example.org and react@19.0.0-rc.next",
        "one two three four five six seven eight nine ten",
        "std::vector on 127.0.0.1",
    ],
)
def test_other_numbers_and_addresses_are_left_alone(found, post):
    assert found(post) == []


def test_it_is_found_through_markup_and_beside_another(found):
    assert found("<b>617</b>-555-0108 617-555-0109", format="html") == [("617</b>-555-0108", "phone"), ("617-555-0109", "phone")]
