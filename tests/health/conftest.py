import pytest

from tests.downloads import downloaded

downloads = pytest.fixture(downloaded)
