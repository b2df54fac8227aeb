from gpubench.memory import cgroup_headroom


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name.replace("_", ".", 1)).write_text(f"{content}\n")


def test_a_limit_anywhere_above_us_counts_and_idle_cache_is_free(tmp_path):
    write(tmp_path / "jobs/ours", memory_max="max", memory_current=10)
    write(
        tmp_path / "jobs",
        memory_max=1000,
        memory_current=700,
        memory_stat="anon 5\ninactive_file 200",
    )
    assert cgroup_headroom("0::/jobs/ours\n", tmp_path) == [500]


def test_the_older_layout_as_a_container_sees_it(tmp_path):
    write(tmp_path / "memory", memory_limit_in_bytes=900, memory_usage_in_bytes=100)
    assert cgroup_headroom("5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n", tmp_path) == [800]
