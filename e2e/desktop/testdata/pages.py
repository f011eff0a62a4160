#!/usr/bin/python3
"""A GTK 4 window with two pages."""

import gi
from facts import note, title

gi.require_version("Gtk", "4.0")
from gi.repository import GLib, Gtk

stack = Gtk.Stack()
stack.connect("notify::visible-child", lambda *_: note("page", stack.get_visible_child_name()))


def page(name: str, label: str, other: str, *widgets: Gtk.Widget) -> None:
    box, button = Gtk.Box(orientation=Gtk.Orientation.VERTICAL), Gtk.Button(label=label)
    button.connect("clicked", lambda _: stack.set_visible_child_name(other))
    for widget in (button, *widgets):
        box.append(widget)
    stack.add_named(box, name)


entry = Gtk.Entry()
entry.update_property([Gtk.AccessibleProperty.LABEL], ["Name"])
entry.connect("changed", lambda _: note("Name", entry.get_text()))
page("first", "Next", "second", entry, Gtk.PasswordEntry(text="hidden-1"), Gtk.Entry(visibility=False, text="hidden-2"))
page("second", "Back", "first")

window = Gtk.Window(title=title, child=stack)
window.connect("map", lambda _: note("shown", []))
window.present()
GLib.MainLoop().run()
