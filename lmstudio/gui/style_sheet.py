"""The Qt style sheet. `$role` is a theme colour, and `$px12` is 12 pixels at the current zoom."""

STYLE_SHEET = """
QWidget { font-size: $px12; }
QToolTip { color: $text; background: $card; border: 1px solid $border; padding: 4px; }
QMenuBar, #topBar { background: $card; }
#topBar { border-bottom: 1px solid $border; }
QMenu { background: $card; color: $text; border: 1px solid $border; padding: 4px; }
QMenu::item { padding: $px5 $px20; border-radius: 4px; }
QMenu::item:selected, QMenuBar::item:selected { background: $highlight; color: $text; }
QMenu::item:disabled { color: $faint; }
QMenu::separator { height: 1px; background: $border; margin: 4px; }

QFrame[role="card"] { background: $card; border: 1px solid $border; border-radius: $px8; }
QFrame[role="card"][selected="true"] { border: 1px solid $accent; }
QFrame[role="guide"] { background: $highlight; border: 1px solid $accent; border-radius: $px8; }
QFrame[role="inset"] { background: $inset; border-radius: $px6; }
QFrame[role="notice"] { background: $card; border: 1px solid $error; border-radius: $px8; }
QScrollArea, QScrollArea > QWidget > QWidget#scrolled { background: transparent; border: none; }
QScrollArea > QWidget#qt_scrollarea_viewport { background: transparent; }
QSplitter::handle { background: transparent; }

QLabel { color: $text; }
QLabel[role="title"] { font-size: $px14; font-weight: 700; }
QLabel[role="strong"] { font-weight: 700; }
QLabel[role="figure"] { font-size: $px14; font-weight: 700; }
QLabel[role="muted"] { color: $muted; font-size: $px11; }
QLabel[role="hint"] { color: $muted; }
QLabel[role="heading"] { color: $muted; font-size: $px10; font-weight: 700; }
QLabel[role="error"] { color: $error; font-size: $px11; }
QLabel[role="warning"] { color: $warning; font-size: $px11; }
QLabel:disabled { color: $faint; }

QPushButton, QToolButton {
    color: $text; background: $card; border: 1px solid $border; border-radius: $px6;
    padding: $px4 $px10;
}
QPushButton:hover, QToolButton:hover, QPushButton:checked { background: $highlight; }
QPushButton:disabled, QToolButton:disabled { color: $faint; }
QPushButton::menu-indicator, QToolButton::menu-indicator { image: none; width: 0; }
QPushButton[role="primary"] {
    color: $on_accent; background: $accent; border-color: $accent; font-weight: 700;
}
QPushButton[role="primary"]:disabled { background: $faint; border-color: $faint; }
QPushButton[role="link"], QPushButton[role="icon"] {
    color: $accent; background: transparent; border-color: transparent; padding: $px1 $px4;
}
QPushButton[role="icon"] { color: $muted; }
QPushButton[role="link"]:hover, QPushButton[role="icon"]:hover { background: $highlight; }
QPushButton[role="link"]:disabled { color: $faint; }
QPushButton[role="tab"] {
    color: $muted; background: transparent; border-color: transparent; font-size: $px13;
    padding: $px4 $px12;
}
QPushButton[role="tab"]:checked { color: $accent; background: $highlight; }
QPushButton[role="add"] {
    color: $accent; background: transparent; font-weight: 700; padding: $px6;
}
QPushButton[role]:focus, QPushButton:focus { border: 1px dotted $text; }
QPushButton[role="primary"]:focus { text-decoration: underline; }
QFileDialog QToolButton { padding: $px2; }

QLineEdit, QPlainTextEdit {
    color: $text; background: $inset; border: 1px solid $border; border-radius: $px6;
    padding: $px3 $px6;
}
QLineEdit:focus, QPlainTextEdit:focus { border-color: $accent; }
QLineEdit[role="sentence"] { background: transparent; border: none; font-size: $px17; }
QLineEdit[role="value"] { padding: 0 $px2; font-size: $px11; border-radius: $px4; }
QLineEdit[invalid="true"] { border-color: $error; }

QCheckBox::indicator {
    width: 12px; height: 12px; background: $inset; border: 1px solid $faint;
}
QCheckBox::indicator:checked { image: url("$tick"); }

QSlider { min-height: $px16; }
QSlider::groove:horizontal { height: $px4; background: $border; border-radius: $px2; }
QSlider::sub-page:horizontal { background: $accent; border-radius: $px2; }
QSlider::handle:horizontal {
    width: $px10; margin: -$px5 0; background: $card; border: $px2 solid $accent;
    border-radius: $px6;
}
QSlider::sub-page:horizontal:disabled { background: $faint; }
QSlider::handle:horizontal:disabled { border-color: $faint; }
QLineEdit:disabled { color: $faint; }
QSlider::handle:horizontal:focus { background: $accent; }
QProgressBar { background: $border; border: none; border-radius: $px2; max-height: $px5; }
QProgressBar::chunk { background: $accent; border-radius: $px2; }

QTabBar { background: transparent; }
QTabBar::tab {
    color: $muted; background: transparent; font-weight: 700; padding: $px2 $px2 $px3 $px2;
    margin-right: $px10; border: none; border-bottom: 2px solid transparent;
}
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QTabBar::tab:only-one { border-bottom-color: transparent; }
QTabBar::tab:selected:focus { color: $accent; }
QTabBar QToolButton { padding: 0; border-radius: 0; border: none; }

QTableView, QListView, QTreeView, QTextBrowser {
    color: $text; background: $card; border: none; selection-background-color: $highlight;
    selection-color: $text;
}
#results { border: 1px solid $faint; }
#results::item { padding: $px4; }
#results::item:selected, #results::item:hover { background: $highlight; }
QComboBox QAbstractItemView { border: 1px solid $faint; }
QHeaderView { background: $card; }
QHeaderView::section {
    color: $muted; background: $card; border: none; border-bottom: 1px solid $border;
    padding: $px2 $px4; font-size: $px11;
}
QScrollBar, QAbstractScrollArea::corner { background: transparent; border: none; }
QScrollBar:vertical { width: $px8; }
QScrollBar:horizontal { height: $px8; }
QScrollBar::handle { background: $faint; border-radius: $px3; margin: 1px; }
QScrollBar::handle:vertical { min-height: $px24; }
QScrollBar::handle:horizontal { min-width: $px24; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
"""

#: Added while presenting. What the class reads grows, and what only the lecturer works shrinks.
HALL_RULES = """
QLabel[role="muted"], QLabel[role="error"], QLabel[role="warning"], QLineEdit[role="value"],
QHeaderView::section { font-size: $px12; }
QLabel[role="title"], QLabel[role="figure"] { font-size: $px13; }
QLineEdit[role="sentence"] { font-size: $px14; padding: 0 $px6; }
QPushButton, QToolButton, QComboBox, QCheckBox, QTabBar { font-size: $px10; }
QPushButton, QToolButton { padding: $px2 $px8; }
QLineEdit, QPlainTextEdit { padding: $px1 $px4; }
"""
