"""SubRip, WebVTT and SubStation subtitles: what is said, without numbers, times or styles."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator

import pysubs2

from lmstudio.text.formats.base import Input, Record
from lmstudio.text.prose import ends_in_stop

_TAG = re.compile(r"</?[\w.:]+(?: [^<>]{0,200})?>")
#: The dash that marks a change of speaker.
_DASH = re.compile(r"^[-–] ?")


def read(file: Input) -> Iterator[Record]:
    said: list[str] = []
    earlier: list[str] = []
    for cue in _cues(file):
        file.progress.check()
        lines = [line.strip() for line in html.unescape(_TAG.sub("", cue)).splitlines()]
        lines = [_DASH.sub("", line) for line in lines if line]
        # Automatic captions roll: each cue begins with the line that ended the one before.
        is_rolled = file.text.startswith("WEBVTT") and lines[:1] == earlier[-1:]
        said.append(" ".join(lines[1:] if is_rolled else lines))
        earlier = lines
    said = list(filter(None, said))
    if sum(map(ends_in_stop, said)) > len(said) / 5:
        # With stops to go by, a sentence can run on over several cues.
        file.layout = "prose"
        yield Record("".join(cue + ("\n\n" if ends_in_stop(cue) else " ") for cue in said))
    else:
        file.layout = "lines"
        yield Record("\n".join(said))


def _cues(file: Input) -> list[str]:
    source = file.text.lstrip()
    kind = "vtt" if source.startswith("WEBVTT") else "ass" if source.startswith("[") else "srt"
    if kind == "vtt":
        # pysubs2 takes a cue's name, and a note between cues, for a part of the cue before.
        cues = re.findall(r"(?m)^[\d:.,]+ *-->.*(?:\n.+)*", source)
        source = "\n\n".join(f"1\n{_TAG.sub('', cue)}" for cue in cues)
    with file.parsing():
        events = pysubs2.SSAFile.from_string(source, kind)
        return [event.plaintext for event in events if not event.is_comment]
