import pytest

from tests.scripted_model import ScriptedModel
from wikitrace.learn.live import flush


@pytest.fixture
def model(store):
    with ScriptedModel() as model:
        yield model
    flush()


@pytest.fixture(autouse=True)
def no_hidden_faults(request, caplog):
    """The wrappers swallow their own faults, which a test must not."""
    yield
    if "fault" not in request.node.name:
        assert not [
            record.getMessage() for record in caplog.get_records("call") if record.name == "wikitrace"
        ]
