import pytest

from tests.helpers import HEADER


@pytest.fixture
def corpus(tmp_path):
    def write(*sentences):
        (path := tmp_path / "corpus.cupt").write_text(HEADER + "".join(sentences))
        return path

    return write
