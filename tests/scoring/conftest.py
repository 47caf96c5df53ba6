import json

import pytest

from flarebench.score import main


@pytest.fixture
def printed(capsys):
    def call(*arguments):
        capsys.readouterr()
        main(list(map(str, arguments)))
        return capsys.readouterr().out

    return call


@pytest.fixture
def scored(printed):
    return lambda *arguments: json.loads(printed(*arguments, "--json"))


@pytest.fixture
def saved(tmp_path):
    def save(table, **options):
        table.to_csv(tmp_path / "f.csv", **{"index": False} | options)
        return tmp_path / "f.csv"

    return save
