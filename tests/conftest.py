"""The command's settings for threads, memory and garbage collection shorten the tests too."""

from regreport.cli.process import tune_process

tune_process()


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no worker waits for it at the end."""
    items.sort(key=lambda item: "sound_in_a_browser" not in item.name)
