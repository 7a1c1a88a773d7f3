import pytest

from termdrive.hosts.emulator import Emulator
from termdrive.recognizers.claude.notices import shows_a_lone_reply


@pytest.mark.parametrize(
    ("rows", "is_lone"),
    [
        (["● one", "✻ Cooked for 0s"], True),
        (["● one"], False),
        (["● one", "● one", "✻ Cooked for 0s"], False),
        (["✻ Cooked for 0s", "● one"], False),
    ],
)
def test_a_reply_is_lone_only_in_the_frame_that_ends_its_turn(rows, is_lone):
    emulator, rule = Emulator(40, 12), "\x1b[38;5;244m" + "─" * 40 + "\x1b[0m"
    emulator.feed(
        "\r\n".join(
            ["\x1b[?25l❯ hi", *rows, rule, "❯\xa0\x1b[7m \x1b[0m", rule, "  ? for shortcuts"]
        ).encode()
    )
    assert shows_a_lone_reply(emulator.snapshot()) is is_lone
