import zipfile

import pytest

from pydml.modules import library


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYDML_PATH", raising=False)
    monkeypatch.delenv("SYSTEMDS_ROOT", raising=False)


@pytest.fixture(scope="session")
def jar():
    return library.installed_jar() or pytest.skip("needs the library extra")


@pytest.fixture(scope="session")
def jar_files(jar):
    with zipfile.ZipFile(jar) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist() if name.endswith(".dml")}
