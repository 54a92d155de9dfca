"""Answering the dialogs that the window opens."""

from PySide6.QtWidgets import QFileDialog, QLineEdit, QListView


def shown_dialog(studio, kind):
    def shown():
        return [dialog for dialog in studio.window.findChildren(kind) if dialog.isVisible()]

    studio.wait_until(shown)
    return shown()[0]


def choose(studio, path):
    """Type a file's name in the file dialog, and wait for what follows."""
    dialog = shown_dialog(studio, QFileDialog)
    dialog.setDirectory(str(path.parent))
    dialog.findChild(QListView, "listView").clearSelection()
    dialog.findChild(QLineEdit, "fileNameEdit").setText(path.name)
    dialog.accept()
    assert not dialog.isVisible()
    studio.settle()
    return path
