import psutil

from antrail.consumers.settings import MemorySettings
from antrail.consumers.worker.memory_guard import MemoryGuard, system_limit


def test_the_tightest_control_group_sets_the_limit(tmp_path):
    assert system_limit(tmp_path) == psutil.virtual_memory().total
    files = {
        "proc/self/cgroup": "0::/pod/app\n",
        "sys/fs/cgroup/pod/app/memory.max": "max\n",
        "sys/fs/cgroup/pod/memory.max": "5000000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert system_limit(tmp_path) == 5_000_000


def test_room_is_kept_for_a_checkpoint():
    guard = MemoryGuard(MemorySettings(limit_mb=100_000))
    assert guard.complaint(10**9) == ""
    assert "retention.days" in guard.complaint(90 * 10**9)
