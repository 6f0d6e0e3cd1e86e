import pytest

from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from tests.folders import write_folder


@pytest.fixture
def load(tmp_path):
    """Write a configuration folder and load it."""

    def write_and_load(configuration, files=None, **stores):
        return load_folder(write_folder(tmp_path, configuration, files, **stores))

    return write_and_load
