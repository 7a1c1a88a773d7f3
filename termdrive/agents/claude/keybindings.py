"""Reads Claude's `keybindings.json`: which keys do what we need, as bytes to write."""

from typing import Any

from termdrive.driver.keymap import Keymap, encode
from termdrive.values import Json

# For each of our keys: the context and action, and the keys that Claude gives it by default.
_ACTIONS = {
    "submit": ("Chat", "chat:submit", ["enter"]),
    "editor": ("Chat", "chat:externalEditor", ["ctrl+g", "ctrl+x ctrl+e"]),
    "interrupt": ("Chat", "chat:cancel", ["escape"]),
    "next_mode": ("Chat", "chat:cycleMode", ["shift+tab"]),
    "previous": ("Select", "select:previous", ["up", "ctrl+p"]),
    "next": ("Select", "select:next", ["down", "ctrl+n"]),
    "accept": ("Select", "select:accept", ["enter"]),
    "dismiss": ("Select", "select:cancel", ["escape"]),
    "for_this_session": ("ModelPicker", "modelPicker:thisSessionOnly", ["s"]),
}


def keymap_of(file: Json) -> Keymap:
    return Keymap(**{name: _key_for(file, *about) for name, about in _ACTIONS.items()})


def _key_for(file: Json, context: str, action: str, defaults: list[str]) -> bytes | None:
    bound: dict[bytes | None, Any] = {_encode(keys): action for keys in defaults}
    blocks = file.get("bindings")
    for block in blocks if isinstance(blocks, list) else ():
        match block:
            case {"context": where, "bindings": dict(pairs)} if where in (context, "Global"):
                bound |= {_encode(keys): to for keys, to in pairs.items()}
    # A key that begins a chord waits for the rest.
    chords = [keys for keys, to in bound.items() if keys and to and b"\0" in keys]
    for keys in (keys for keys, to in bound.items() if keys and to == action):
        if not any(chord.startswith(keys + b"\0") for chord in chords):
            return keys.replace(b"\0", b"")
    return None


def _encode(chord: str) -> bytes | None:
    """The strokes, with NUL between them. None if a terminal cannot send one."""
    strokes = [encode(stroke) for stroke in chord.split()]
    return None if None in strokes else "\0".join(filter(None, strokes)).encode()
