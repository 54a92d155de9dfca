"""What the panels that look inside one model share."""

from __future__ import annotations

from types import UnionType

from lmstudio.analysis.focus import Prediction
from lmstudio.analysis.notation import visible
from lmstudio.gui.panel import Panel
from lmstudio.gui.widgets.model_chooser import ModelChooser
from lmstudio.text.vocabulary import END
from lmstudio.workspace.entries import ModelEntry


class InsidePanel(Panel):
    def build(self) -> None:
        self.models = ModelChooser()
        self.models.chosen.connect(lambda model_id: self.selection.set(model_id=model_id))
        self.controls.addWidget(self.models)

    def model_with(self, capability: type | UnionType, what: str) -> ModelEntry | None:
        """The model to show. With none, the panel says that `what` will appear."""
        workspace = self.workspace
        able = [entry for entry in workspace.shown if isinstance(entry.model, capability)]
        wanted = self.selection.model_id
        if wanted not in [entry.id for entry in able]:
            wanted = self.models.currentData()
        self.models.setVisible(bool(able))
        entry = self.models.offer(able, wanted)
        self.dim(entry is not None and entry.stale)
        if entry or self.needs_text(what):
            return entry
        coming = [e for e in workspace.models if e.trains_in_steps and e.visible and not e.fitted]
        if any(entry.status in ("working", "waiting") for entry in coming):
            self.hint(f"{what} will appear here as soon as training begins.")
        elif coming:
            train = f"Train {coming[0].name}"
            self.hint(f"{what} will appear here.", train, lambda: workspace.train(coming[0].id))
        else:
            self.hint(f"{what} will appear here.", "Train a network", lambda: self.add("ffnn"))
        return None

    def add(self, spec: str, name: str = "") -> None:
        self.selection.set(model_id=self.workspace.add_model(spec, name=name))

    def prediction(self, entry: ModelEntry) -> Prediction | None:
        """The selected prediction, which also becomes the subtitle, if the model has the word."""
        model = entry.model
        chosen = self.selection.focus.prediction(model)
        if chosen.word == model.vocabulary.outside:
            self.hint(
                "Select a word of the sentence."
                if chosen.token == END
                else f"“{chosen.token}” is not in the vocabulary, so it has no logit. "
                "Select another word."
            )
            return None
        recent = " ".join(map(visible, chosen.context_tokens[-4:])) or self.notation.start
        cut = "… " if len(chosen.context_tokens) > 4 else ""
        word = self.notation.symbol(model.vocabulary, chosen.word)
        self.set_subtitle(f"P({word} | {cut}{recent})")
        return chosen
