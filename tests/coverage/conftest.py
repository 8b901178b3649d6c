import shutil

import pytest
from support.coverage import FIXTURES, Project, Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "proj")


@pytest.fixture
def cov(server, repo):
    return Project(server, repo.path)


@pytest.fixture
def packets(repo):
    """Commits the program whose reports are in the fixtures."""
    shutil.copytree(FIXTURES / "src", repo.path / "src")
    return repo.commit()
