"""What a model card offers for a user's own file, loaded or not."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from lmstudio.gui.widgets.basics import Label, button, column, row
from lmstudio.workspace.entries import ModelEntry
from lmstudio.workspace.plan import ModelPlan


class PluginLinks(QWidget):
    #: "check", "reload" or "folder" or, for a placeholder, "load" or "find"; and the model's id.
    wanted = Signal(str, int)

    def __init__(self, plan: ModelPlan) -> None:
        super().__init__()
        if file := plan.spec.kind.plugin:
            offers = {
                "check": ("Check…", "Does it sum to 1, and equal a built-in model?"),
                "reload": (
                    "Reload",
                    "Saving the file does this too, except on some network drives.",
                ),
                "folder": ("Folder", f"Show the folder of {file.path}"),
            }
        else:
            path = plan.placeholder.plugin_path if plan.placeholder else ""
            offers = {
                "load": ("Load the file", f"Run {path}"),
                "find": ("Find it…", "Choose where the file is on this computer, and run it."),
            }
        self.links = {
            action: button(text, partial(self.wanted.emit, action, plan.id), "link", tip)
            for action, (text, tip) in offers.items()
        }
        self.failure = Label(role="error", wrap=True)
        self.setLayout(column(self.failure, row(*self.links.values(), None, spacing=8), spacing=3))

    def follow(self, entry: ModelEntry) -> None:
        """A fault that only a view's question brought out is shown too."""
        guard = None if entry.stale or entry.error else getattr(entry.fitted, "guard", None)
        self.failure.say(guard.failure if guard else "")
