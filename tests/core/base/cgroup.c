/* CPU quotas and memory limits, read from cgroup trees that are laid out in the sandbox. */
#include "base/platform/cgroup.h"

#include "support/expect.h"
#include "support/sandbox.h"

#define V2 "cgroup2 cgroup2 rw,nsdelegate"

/* The sandbox's `folder` is a mount of this type and these options, of the group `root`. */
static const char *mounts(const char *root, const char *folder, const char *type)
{
    return sandbox_printf("mountinfo",
                          "22 1 8:1 / / rw,relatime - ext4 /dev/sda1 rw\n"
                          "a line that is cut short\n"
                          "30 22 0:26 %s %s rw,nosuid shared:4 - %s\n",
                          root, sandbox_path(folder), type);
}

static int32_t quota_of(const char *groups, const char *root, const char *folder, const char *type)
{
    return cgroup_quota(sandbox_printf("cgroup", "%s", groups), mounts(root, folder, type));
}

static int64_t memory_of(const char *groups, const char *root, const char *folder, const char *type)
{
    return cgroup_memory(sandbox_printf("cgroup", "%s", groups), mounts(root, folder, type));
}

static int32_t v2_quota(const char *groups, const char *root, const char *folder)
{
    return quota_of(groups, root, folder, V2);
}

TEST(a_v2_quota_rounds_up)
{
    const struct {
        const char *text;
        int32_t cpus;
    } cases[] = {
        {"200000 100000", 2}, {"200001 100000", 3},      {"1000 100000", 1},
        {"150000 50000", 3},  {"max 100000", INT32_MAX}, {"", INT32_MAX},
        {"5", INT32_MAX},     {"5 0", INT32_MAX},        {"9223372036854775807 1", INT32_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sandbox_printf("plain/cpu.max", "%s\n", cases[i].text);
        assert_int_equal(v2_quota("0::/\n", "/", "plain"), cases[i].cpus);
    }
}

TEST(the_tightest_group_above_the_process_counts)
{
    sandbox_printf("cpu.max", "100000 100000\n"); /* outside the mount */
    sandbox_printf("tree/a/cpu.max", "300000 100000\n");
    sandbox_printf("tree/a/b/cpu.max", "max 100000\n");
    sandbox_printf("tree/a/b/c:d/cpu.max", "200000 100000\n");
    sandbox_printf("tree/a/b/e/cpu.max", "800000 100000\n");
    assert_int_equal(v2_quota("0::/a/b/e\n", "/", "tree"), 3);
    assert_int_equal(v2_quota("0::/a/b/c:d\n", "/", "tree"), 2);
    assert_int_equal(v2_quota("0::/other\n", "/", "tree"), INT32_MAX);
}

TEST(a_container_sees_its_own_group_at_the_mount)
{
    sandbox_printf("in side/cpu.max", "400000 100000\n");
    sandbox_printf("in side/job/cpu.max", "200000 100000\n");
    assert_int_equal(v2_quota("0::/docker/1f\n", "/docker/1f", "in\\040side"), 4);
    assert_int_equal(v2_quota("0::/docker/1f/job\n", "/docker/1f", "in\\040side"), 2);
    assert_int_equal(v2_quota("0::/job\n", "/docker/1f", "in\\040side"), 4);
}

TEST(v1_is_read_from_the_cpu_controller_alone)
{
    const char *groups = "5:cpuset:/pinned\n4:cpuacct,cpu:/job\n0::/\n";
    sandbox_printf("v1/cpu.cfs_quota_us", "-1\n");
    sandbox_printf("v1/cpu.cfs_period_us", "100000\n");
    sandbox_printf("v1/job/cpu.cfs_quota_us", "250000\n");
    sandbox_printf("v1/job/cpu.cfs_period_us", "100000\n");
    sandbox_printf("v1/pinned/cpu.cfs_quota_us", "100000\n");
    sandbox_printf("v1/pinned/cpu.cfs_period_us", "100000\n");
    assert_int_equal(quota_of(groups, "/", "v1", "cgroup cgroup rw,cpu,cpuacct"), 3);
    assert_int_equal(quota_of(groups, "/", "v1", "cgroup cgroup rw,cpuset"), INT32_MAX);
}

TEST(the_tightest_v2_memory_limit_counts)
{
    sandbox_printf("memory/pod/memory.max", "8589934592\n");
    sandbox_printf("memory/pod/free/memory.max", "max\n");
    sandbox_printf("memory/pod/loose/memory.max", "17179869184\n");
    sandbox_printf("memory/pod/tight/memory.max", "1048576\n");
    assert_int_equal(memory_of("0::/pod/free\n", "/", "memory", V2), (int64_t)8 << 30);
    assert_int_equal(memory_of("0::/pod/loose\n", "/", "memory", V2), (int64_t)8 << 30);
    assert_int_equal(memory_of("0::/pod/tight/job\n", "/", "memory", V2), 1 << 20);
    assert_int_equal(memory_of("0::/docker/1f\n", "/docker/1f", "memory/pod/tight", V2), 1 << 20);
    assert_int_equal(memory_of("0::/other\n", "/", "memory", V2), INT64_MAX);
}

TEST(a_v1_memory_limit_counts_even_if_its_group_is_hidden)
{
    const char *type = "cgroup cgroup rw,memory";
    sandbox_printf("old/memory.limit_in_bytes", "9223372036854771712\n");
    sandbox_printf("old/job/memory.limit_in_bytes", "4194304\n");
    sandbox_printf("old/job/step/memory.limit_in_bytes", "8388608\n");
    assert_int_equal(memory_of("5:cpu:/\n4:memory:/job/step\n", "/", "old", type), 4 << 20);
    assert_int_equal(memory_of("5:cpu:/job\n4:memory:/\n", "/", "old", type), 9223372036854771712);
    sandbox_printf("old/memory.stat", "cache 12\nhierarchical_memory_limit 2097152\ntotal_rss 5\n");
    assert_int_equal(memory_of("4:memory:/pod/1f\n", "/pod/1f", "old", type), 2 << 20);
}

TEST(without_cgroups_there_is_no_quota)
{
    const char *absent = sandbox_path("absent");
    assert_int_equal(cgroup_quota(absent, absent), INT32_MAX);
    assert_int_equal(cgroup_memory(absent, absent), INT64_MAX);
    assert_int_equal(cgroup_quota(sandbox_printf("cgroup", "0::/\n"), absent), INT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_v2_quota_rounds_up),
        cmocka_unit_test(the_tightest_group_above_the_process_counts),
        cmocka_unit_test(a_container_sees_its_own_group_at_the_mount),
        cmocka_unit_test(v1_is_read_from_the_cpu_controller_alone),
        cmocka_unit_test(the_tightest_v2_memory_limit_counts),
        cmocka_unit_test(a_v1_memory_limit_counts_even_if_its_group_is_hidden),
        cmocka_unit_test(without_cgroups_there_is_no_quota),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
