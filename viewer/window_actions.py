"""The window's own rows of the table of actions. The panes and the controllers add theirs."""

from functools import partial

from PySide6.QtWidgets import QMainWindow

from lesionlens.viewer.actions import Action, Menus
from lesionlens.viewer.help import show_about, show_keys
from lesionlens.viewer.state import State


def general_actions(window: QMainWindow, state: State, menus: Menus) -> list[Action]:
    def switch(menu: str, text: str, name: str, *keys: str) -> Action:
        return Action(
            menu,
            text,
            lambda: setattr(state, name, not getattr(state, name)),
            keys,
            in_sitting=False,
            checked=lambda: getattr(state, name),
        )

    return [
        Action("File", "Quit", window.close, ("Ctrl+Q",), in_sitting=True, starts_group=True),
        Action("Edit", "Undo", state.undo, ("Ctrl+Z",), lambda: bool(state.history.to_undo)),
        Action(
            "Edit",
            "Redo",
            state.redo,
            ("Ctrl+Shift+Z", "Ctrl+Y"),
            lambda: bool(state.history.to_redo),
        ),
        Action(
            "Edit",
            "Keep lesion",
            state.keep_selected,
            ("Return", "Enter"),
            lambda: bool(state.selected and not state.selected.is_kept),
            starts_group=True,
        ),
        Action(
            "Edit",
            "Delete lesion or ruler",
            state.delete_selected,
            ("Del",),
            lambda: bool(state.selected or state.selected_ruler),
        ),
        switch("View", "Hide the patient's identity", "hide_identity", "Ctrl+Shift+H"),
        switch("View", "Hide the model until I have scored", "score_first"),
        Action(
            "Help",
            "Keys and mouse",
            lambda: show_keys(window, (action for action, _ in menus.items)),
            ("?", "F1"),
        ),
        Action("Help", "About LesionLens", partial(show_about, window)),
    ]
