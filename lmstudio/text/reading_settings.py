"""What the user can say about how files are read."""

from __future__ import annotations

from dataclasses import dataclass

from lmstudio.settings import Settings, setting
from lmstudio.text.charset import check_encoding
from lmstudio.text.formats.catalogue import FORMATS
from lmstudio.text.pieces import PIECES

_OF_CHARACTERS = [name for name, each in FORMATS.items() if each.is_text]


@dataclass(frozen=True)
class ReadingSettings(Settings):
    encoding: str = setting("auto", "How bytes stand for letters, such as utf-8 or windows-1257.")
    format: str = setting(
        "auto",
        f"One of {', '.join(_OF_CHARACTERS)}. What the file holds decides by default.",
        choices=("auto", *_OF_CHARACTERS),
    )
    text_column: str = setting("", "The heading or number of the column that holds the text.")
    label_column: str = setting("", "The heading or number of the column that holds the labels.")
    drop: tuple[str, ...] = setting(
        (),
        f"The pieces of each line that are not text: {', '.join(PIECES)}.",
        choices=tuple(PIECES),
    )
    label_piece: str = setting(
        "none",
        "The piece of each line that is its label, such as prefix or first.",
        choices=("none", *(name for name, piece in PIECES.items() if piece.is_at_edge)),
    )
    labels: str = setting(
        "auto",
        "Where labels come from: by default a label column, or else folder or file names.",
        label="labels from",
        choices=("auto", "file", "folder", "none"),
    )
    strip_gutenberg: bool = setting(
        True,
        "Leave out the header and licence of a Project Gutenberg book.",
        label="leave out Gutenberg's header",
    )

    def __post_init__(self) -> None:
        if isinstance(self.drop, str):
            object.__setattr__(
                self, "drop", self.setting("drop").parse(self.drop.replace(",", "/"))
            )
        super().__post_init__()
        check_encoding(self.encoding)

    def for_items(self, column: str | None) -> ReadingSettings:
        """For a text to score, which need not be laid out as the training text is."""
        # Every line has a first word, so to drop it here too would lose text.
        pieces = tuple(name for name in self.pieces if PIECES[name].is_telling)
        return self.replace(
            format="text" if self.format == "text" else "auto",
            text_column=column or self.text_column,
            drop=pieces,
            label_piece="none",
        )

    @property
    def pieces(self) -> list[str]:
        """The names of the pieces that are taken out of each line."""
        return [name for name in PIECES if name in self.drop or name == self.label_piece]
