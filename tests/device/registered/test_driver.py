"""Each entry of the driver, through PyTorch's own API."""

import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import pytest
import torch
from torch import accelerator

from torch_bridge import device, lowering

pytestmark = pytest.mark.usefixtures("strict")


@pytest.fixture
def driver():
    from torch_bridge.device._storage import driver

    return driver


@torch.library.custom_op("xla_ops_test::slow", mutates_args=())
def slow(x: torch.Tensor) -> torch.Tensor:
    raise AssertionError("it runs on the jax device alone")


slow.register_fake(torch.empty_like)


@lowering.register(torch.ops.xla_ops_test.slow.default)
def _(x):
    return jax.lax.fori_loop(0, 200, lambda _, y: jnp.tanh(y @ x), x)


@pytest.fixture
def start_work():
    """Starts work that lasts far longer than a few Python calls, and gives its array."""
    x = torch.ones(400, 400, device="jax:0")
    slow(x).cpu()
    yield lambda: device.to_array(slow(x))
    accelerator.synchronize()


def test_it_is_the_accelerator():
    assert accelerator.is_available() and torch.jax.is_available()
    assert accelerator.current_accelerator().type == "jax"
    assert accelerator.device_count() == torch.jax.device_count() == 2
    assert torch.jax.get_device_name("jax:1") == jax.devices()[1].device_kind
    assert torch.get_device_module("jax") is torch.jax
    device.register()
    assert torch.ones(1).jax(1).is_jax


def test_the_current_device_is_where_tensors_go():
    assert torch.ones(1, device="jax").device.index == 0
    with accelerator.device_index(1):
        assert torch.jax.current_device() == 1
        assert device.to_array(torch.ones(1, device="jax")).device == jax.devices()[1]
        with torch.jax.device("jax:0"):
            assert torch.ones(1).to("jax").device.index == 0
        assert torch.randn(1, device="jax").device.index == 1
    assert accelerator.current_device_index() == 0


def test_the_current_device_and_stream_are_per_thread():
    def elsewhere():
        before = torch.jax.current_device(), torch.jax.current_stream(1).stream_id
        torch.jax.set_device(1)
        return before

    with torch.Stream("jax:1"), ThreadPoolExecutor(1) as pool:
        assert pool.submit(elsewhere).result() == (0, 0)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(elsewhere).result()
        assert pool.submit(torch.jax.current_device).result() == 1
    assert torch.jax.current_device() == 0


@pytest.mark.parametrize(
    "use",
    [
        lambda: torch.ones(1, device="jax:2"),
        lambda: torch.ones(1).to("jax:2"),
        lambda: accelerator.set_device_index(2),
        lambda: accelerator.device_index(2).__enter__(),
        lambda: accelerator.current_stream(2),
        lambda: accelerator.synchronize(2),
        lambda: torch.Stream("jax:2"),
        lambda: torch.Generator("jax:2"),
    ],
)
def test_a_bad_index_is_an_error(use):
    with pytest.raises(RuntimeError, match="there is no device jax:2"):
        use()
    assert torch.jax.current_device() == 0


def test_backward_asks_which_devices_are_in_use(driver, monkeypatch):
    asked = []
    monkeypatch.setattr(driver, "has_primary_context", lambda index: asked.append(index) or True)
    torch.ones(1, device="jax", requires_grad=True).sum().backward()
    assert asked == [0, 1]


def test_streams_are_exchanged():
    default, first, second = torch.jax.default_stream(), torch.Stream("jax"), torch.jax.Stream()
    assert len({default, first, second}) == 3 and accelerator.current_stream() == default
    with first:
        with torch.jax.stream(second):
            assert torch.jax.current_stream() == second
        assert torch.jax.current_stream() == first
        assert torch.jax.current_stream(1) == torch.jax.default_stream(1)
    assert torch.jax.current_stream() == default
    with pytest.raises(RuntimeError, match="no stream 99"):
        accelerator.set_stream(torch.Stream(99, 0, default.device_type))


def test_a_future_takes_a_stream_from_the_pool():
    future, seen = torch.futures.Future(devices=["jax:1"]), []
    future.add_done_callback(lambda _: seen.append(torch.jax.current_stream(1).stream_id))
    future.set_result(torch.ones(2, device="jax:1"))
    assert seen != [0] and len(seen) == 1


def test_record_stream_reaches_the_driver(driver, monkeypatch):
    stream, seen = torch.Stream("jax:1"), []
    torch.ones(1, device="jax:1").record_stream(stream)
    monkeypatch.setattr(driver, "record_stream", lambda *args: seen.append(args))
    torch.ones(1, device="jax:1").record_stream(stream)
    assert seen == [(1, stream.stream_id)]


@pytest.mark.parametrize("waiter", ["stream", "event", "device"])
def test_waiting_outlasts_the_work(start_work, waiter):
    stream, event = torch.Stream("jax"), torch.Event("jax")
    assert event.query()
    with stream:
        array = start_work()
        event.record()
    assert not (event.query() or stream.query() or array.is_ready())
    assert torch.jax.default_stream().query()
    {"stream": stream, "event": event, "device": accelerator}[waiter].synchronize()
    assert array.is_ready() and event.query() and stream.query()


def test_an_event_follows_work_whose_result_was_dropped(start_work):
    start_work()
    assert not torch.jax.current_stream().record_event().query()


def test_an_event_ignores_later_work_until_it_is_recorded_again(start_work):
    accelerator.synchronize()
    event = torch.jax.current_stream().record_event()
    start_work()
    assert event.query()
    event.record()
    assert not event.query()


def test_a_blocked_stream_is_not_ready_before_the_event(start_work):
    other = torch.Stream("jax:1")
    array = start_work()
    other.wait_stream(torch.jax.current_stream())
    assert not other.query()
    other.record_event().synchronize()
    assert array.is_ready()


def test_elapsed_time_is_that_of_the_work(start_work):
    start, end = (torch.Event("jax", enable_timing=True) for _ in "ab")
    before = time.perf_counter()
    start.record()
    array = start_work()
    end.record()
    last_seen_running = launched = time.perf_counter()
    while (now := time.perf_counter()) and not array.is_ready():
        last_seen_running = now
        time.sleep(0.002)
    time.sleep(1)
    idle_until = time.perf_counter()
    assert last_seen_running - launched < start.elapsed_time(end) / 1000 < idle_until - before - 0.5


def test_a_dropped_event_is_destroyed(driver):
    gc.collect()
    count, event = len(driver._events), torch.Event("jax")
    event.record()
    event.record()
    assert len(driver._events) == count + 1
    del event
    assert len(driver._events) == count


def test_backward_runs_on_the_stream_of_forward():
    x, stream, seen = torch.ones(3, device="jax:1", requires_grad=True), torch.Stream("jax:1"), []
    with stream:
        y = 2 * x
    y.register_hook(lambda _: seen.append(torch.jax.current_stream(1)))
    (y.to("jax:0").sum() + y.cpu().sum()).backward()
    assert seen == [stream] and x.grad.tolist() == [4, 4, 4]


class Fault(Exception):
    pass


def fail(*_):
    raise Fault


def test_a_missing_entry_is_named(driver, monkeypatch):
    monkeypatch.delattr(type(driver), "query_stream")
    with pytest.raises(NotImplementedError, match="no entry 'query_stream'"):
        torch.jax.current_stream().query()


def test_an_exception_reaches_the_caller(driver, monkeypatch):
    monkeypatch.setattr(driver, "synchronize_stream", fail)
    with pytest.raises(Fault):
        torch.jax.current_stream().synchronize()


def test_an_exception_on_the_autograd_thread_reaches_the_caller(driver, monkeypatch):
    x = torch.ones(2, device="jax", requires_grad=True)
    y = 2 * x
    y.register_hook(lambda _: torch.jax.current_stream().synchronize())
    monkeypatch.setattr(driver, "synchronize_stream", fail)
    with pytest.raises(Fault):
        y.sum().backward()


@pytest.mark.parametrize(
    ("entry", "use"),
    [
        ("destroy_event", lambda: torch.jax.current_stream().record_event()),
        ("set_device", lambda: torch.Stream("jax:0")),
        ("device_count", lambda: torch.ones(1, device="jax", requires_grad=True).sum().backward()),
    ],
)
def test_noexcept_entries_report_an_exception_as_unraisable(driver, monkeypatch, entry, use):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reported.append(report.exc_type))
    monkeypatch.setattr(driver, entry, fail)
    use()
    assert set(reported) == {Fault}
