import pytest

from isbl_cli import LapRRClassifier
from isbl_cli.learners.core import capacity

V2 = {
    "proc/self/cgroup": "0::/pod/job\n",
    "sys/fs/cgroup/pod/job/memory.max": "max\n",
    "sys/fs/cgroup/pod/memory.max": "1000\n",
    "sys/fs/cgroup/pod/memory.current": "900\n",
    "sys/fs/cgroup/pod/memory.stat": "anon 600\nactive_file 100\ninactive_file 200\n",
}
V1 = {  # Docker mounts the container's own group as the root
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "900\n",
    "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 300\n",
}


@pytest.mark.parametrize(("files", "room"), [(V2, [400]), (V1, [400]), ({}, [])], ids=["v2", "v1", "none"])
def test_room_is_the_limit_less_what_cannot_be_given_back(tmp_path, files, room):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(capacity.room_in_cgroups(tmp_path)) == room


def test_a_fit_past_the_containers_limit_is_refused(monkeypatch):
    monkeypatch.setattr(capacity, "room_in_cgroups", lambda: [1000])
    with pytest.raises(MemoryError, match="20 × 20 kernel"):
        LapRRClassifier().fit([[row] for row in range(20)], [0, 1] * 10)
