#!/usr/bin/python3
"""A GTK 3 form."""

import os
import sys
import time
from collections.abc import Callable

import gi
from facts import add, note, title

gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, Gtk

# On a loaded machine, the clicks of a double click may come far apart.
Gtk.Settings.get_default().props.gtk_double_click_time = 10_000
window = Gtk.Window(title=title)
window.connect("destroy", Gtk.main_quit)
grid = Gtk.Grid(row_spacing=4, column_spacing=8, margin=8)
column = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
window.add(column)


def row(label: str, widget: Gtk.Widget) -> Gtk.Widget:
    caption = Gtk.Label(label=label, mnemonic_widget=widget)
    grid.attach_next_to(caption, None, Gtk.PositionType.BOTTOM, 1, 1)
    grid.attach_next_to(widget, caption, Gtk.PositionType.RIGHT, 1, 1)
    return widget


def field(label: str, **properties: object) -> Gtk.Entry:
    entry = row(label, Gtk.Entry(**properties))
    entry.connect("changed", lambda _: note(label, entry.get_text()))
    return entry


def button(label: str, action: Callable[[], object], **properties: object) -> Gtk.Button:
    widget = Gtk.Button(label=label, **properties)
    widget.connect("clicked", lambda _: (add("pressed", label), action()))
    buttons.add(widget)
    return widget


def ask() -> None:
    dialog = Gtk.MessageDialog(transient_for=window, text="Are you sure?", buttons=Gtk.ButtonsType.YES_NO)
    note("sure", dialog.run() == Gtk.ResponseType.YES)
    dialog.destroy()


menu_bar, file_item, file_menu = Gtk.MenuBar(), Gtk.MenuItem(label="File"), Gtk.Menu()
export = Gtk.MenuItem(label="Export")
export.connect("activate", lambda _: add("pressed", "Export"))
file_menu.add(export)
file_item.set_submenu(file_menu)
menu_bar.add(file_item)

name = field("Name")
field("Password", visibility=False)
# It reads its keys long after they were sent, as a busy program does.
field("Slow").connect("changed", lambda _: time.sleep(0.02))
notes = row("Notes", Gtk.TextView(accepts_tab=True))
notes.get_buffer().connect("changed", lambda text: note("Notes", text.props.text))
volume = row("Volume", Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 10, 1))
volume.connect("value-changed", lambda _: note("Volume", round(volume.get_value())))
fruit = row("Fruit", Gtk.ComboBoxText())
for option in ("Apple", "Pear"):
    fruit.append_text(option)
fruit.set_active(0)
fruit.connect("changed", lambda _: note("Fruit", fruit.get_active_text()))
agree = Gtk.CheckButton(label="Agree")
agree.connect("toggled", lambda _: note("Agree", agree.get_active()))

pad = row("Pad", Gtk.DrawingArea(width_request=240, height_request=100, can_focus=True))
pad.add_events(Gdk.EventMask.BUTTON_PRESS_MASK | Gdk.EventMask.BUTTON_RELEASE_MASK | Gdk.EventMask.SCROLL_MASK)
pad.connect("button-press-event", lambda _, e: add("pad", f"{e.type.value_nick}:{e.button}@{e.x_root:.0f},{e.y_root:.0f}"))
pad.connect("button-release-event", lambda _, e: add("pad", f"release:{e.button}@{e.x_root:.0f},{e.y_root:.0f}"))
pad.connect("scroll-event", lambda _, e: add("wheel", e.direction.value_nick))


def on_pad_key(_: Gtk.Widget, event: Gdk.EventKey) -> bool:
    if not Gdk.keyval_name(event.keyval).endswith("_L"):
        held = [word for word, bit in (("control", 4), ("alt", 8), ("shift", 1), ("super", 64)) if event.state & bit]
        add("keys", "+".join([*held, Gdk.keyval_name(event.keyval)]))
    return True


pad.connect("key-press-event", on_pad_key)

greeting, buttons = Gtk.Label(label="Nobody yet"), Gtk.Box()
button("Greet", lambda: greeting.set_text(f"Hello, {name.get_text()}!"))
once = button("Once", lambda: once.destroy())
button("Ask", ask)
button("Locked", lambda: None, sensitive=False)
button("Quit", window.destroy)
for part in (menu_bar, grid, agree, buttons, greeting):
    column.add(part)

if rows := int(os.environ.get("FORM_ROWS", "0")):
    store = Gtk.ListStore(str)
    for number in range(rows):
        store.append([f"Row {number}"])
    table = Gtk.TreeView(model=store, headers_visible=False)
    table.append_column(Gtk.TreeViewColumn("Rows", Gtk.CellRendererText(), text=0))
    table.get_column(0).set_sizing(Gtk.TreeViewColumnSizing.FIXED)
    table.set_fixed_height_mode(True)
    table.connect("cursor-changed", lambda _: note("row", table.get_cursor().path))
    column.add(Gtk.ScrolledWindow(child=table, height_request=100))

window.connect("map-event", lambda *_: note("shown", sys.argv[3:]))
window.show_all()
Gtk.main()
