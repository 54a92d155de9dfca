"""What the panels that look inside a transformer share."""

from __future__ import annotations

from functools import partial

from lmstudio.analysis.focus import Focus
from lmstudio.gui.inside_panel import InsidePanel
from lmstudio.gui.widgets.basics import button
from lmstudio.gui.widgets.option_chooser import OptionChooser
from lmstudio.models.transformer_pass import Architecture, HasTransformerPass
from lmstudio.workspace.entries import ModelEntry

_TOY_NAME, _TOY = "Toy transformer", "transformer:preset=toy"


class TransformerView(InsidePanel):
    """Its questions go on the lane "views", so that the coloured sentence never waits for them."""

    delay = 40

    def transformer(self, what: str) -> tuple[ModelEntry, Architecture] | None:
        """The model to show. With none, or no sentence, the panel says that `what` will appear."""
        workspace = self.workspace
        if not any(isinstance(entry.model, HasTransformerPass) for entry in workspace.shown):
            self.models.hide()
            self._offer_a_transformer(what)
            return None
        entry = self.model_with(HasTransformerPass, what)
        assert entry is not None and isinstance(entry.model, HasTransformerPass)
        self.depicted = (entry,)
        if not self.selection.focus.sentence.strip():
            self.hint(f"Type a sentence above. {what} will appear here.")
            return None
        return entry, entry.model.architecture

    def go_to(self, focus: Focus) -> None:
        self.selection.set(focus=focus, total=False, model_id=self.models.currentData())

    def add_toy_button(self) -> None:
        tip = "A transformer small enough that every number is written out."
        self.toy = button("Add a toy transformer", lambda: self.add(_TOY, _TOY_NAME), "link", tip)
        self.controls.addWidget(self.toy)

    def offer_toy(self) -> None:
        """Until there is a transformer to look at."""
        workspace = self.workspace
        has_one = any(isinstance(entry.fitted, HasTransformerPass) for entry in workspace.models)
        added = any(entry.name == _TOY_NAME for entry in workspace.models)
        self.toy.setVisible(workspace.dataset is not None and not added and not has_one)

    def _offer_a_transformer(self, what: str) -> None:
        models = self.workspace.models
        if any(e.visible and not e.fitted and e.status in ("working", "waiting") for e in models):
            self.hint(f"{what} will appear here as soon as a transformer is ready.")
        elif missing := next((e for e in models if e.visible and e.can_download), None):
            download = partial(self.workspace.download, missing.id)
            self.hint(f"{what} will appear here.", f"Download {missing.name}", download)
        elif not self.needs_text(what):
            self.hint(
                f"{what} will appear here.\nTrain one on this text, or choose a pretrained one "
                "such as GPT-2 under Add model.",
                "Train a transformer",
                lambda: self.add("transformer"),
            )


class HeadView(TransformerView):
    """Shows one layer and one head, which are the same in every such panel."""

    def build(self) -> None:
        super().build()
        self.layer = OptionChooser(self.selection, "attention.layer", "Layer")
        self.head = OptionChooser(self.selection, "attention.head", "Head")
        for chooser in (self.layer, self.head):
            self.controls.addWidget(chooser)
            chooser.hide()

    def chosen_head(self, shape: Architecture) -> tuple[int, int]:
        """Counted from 0. The options count from 1, as the screen does."""
        return _offer(self.layer, shape.layers), _offer(self.head, shape.heads)

    def choose_head(self, layer: int, head: int) -> None:
        self.layer.choose(str(layer + 1))
        self.head.choose(str(head + 1))

    def transformer(self, what: str) -> tuple[ModelEntry, Architecture] | None:
        found = super().transformer(what)
        self.layer.setVisible(found is not None and found[1].layers > 1)
        self.head.setVisible(found is not None and found[1].heads > 1)
        return found


def _offer(chooser: OptionChooser, count: int) -> int:
    titles = {str(n): f"{chooser.accessibleName()} {n} of {count}" for n in range(1, count + 1)}
    return int(chooser.offer(titles, "1")) - 1
