import pytest

import rulelang


@pytest.fixture
def read(tmp_path):
    def read(content, settings="", name="t.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return rulelang.loads(f'data d {{ from: "{tmp_path / name}"\n{settings}\n}}')["d"].table

    return read
