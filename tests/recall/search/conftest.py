import pytest

from tests.made import make_page, make_run, proof


@pytest.fixture
def learned(store):
    """A run, the lesson that it proves, and two pages by hand."""
    make_page(store, evidence=[proof(make_run(store))], when="running check.py")
    make_page(store, "deploy/rate-limit", title="Back off on a rate-limit", body="Wait for `Retry-After`.")
    make_page(store, "build/cache", title="清除构建缓存", body="Le café: call clearBuildCache, for c++ too.")
    return store
