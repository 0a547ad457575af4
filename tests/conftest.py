import pytest
from support.fronts import JaxFront, TorchFront
from support.platforms import PLATFORMS

FRONTS = [(kind, platform) for platform in PLATFORMS for kind in (TorchFront, JaxFront)]


@pytest.fixture(params=PLATFORMS, ids=lambda platform: platform.name)
def platform(request):
    """Each place where kernels can run on this machine."""
    with request.param.active():
        yield request.param


@pytest.fixture(params=FRONTS, ids=lambda pair: f"{pair[0].name}-{pair[1].name}")
def front(request):
    """Each framework on each platform, behind one NumPy interface."""
    kind, platform = request.param
    with platform.active():
        yield kind(platform)
