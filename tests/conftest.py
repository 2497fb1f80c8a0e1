import pytest

from shrink.runners.resources import visible_gpus


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu") and not visible_gpus():
            item.add_marker(pytest.mark.skip(reason="needs an NVIDIA GPU"))
