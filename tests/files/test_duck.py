import pytest

from workbench.files import duck


@pytest.mark.parametrize("cores", [1, 12, 64, 4096])
def test_each_thread_of_a_database_has_its_share_of_memory(monkeypatch, tmp_path, cores):
    monkeypatch.setattr(duck, "cores", lambda: cores)
    with duck.connect(tmp_path) as work:
        threads = duck.count(work, "SELECT current_setting('threads')")
        memory = duck.count(work, "SELECT parse_formatted_bytes(current_setting('memory_limit'))")
    assert 1 <= threads <= cores
    assert memory / threads > 140e6


def test_a_machine_with_little_memory_gets_fewer_threads():
    assert duck.memory_and_threads(32, available_mb=64_000) == (4800, 32)
    assert duck.memory_and_threads(32, available_mb=3000) == (1500, 10)
    assert duck.memory_and_threads(32, available_mb=200) == (100, 1)
