/* CPU quotas, read from cgroup trees that are laid out in the sandbox. */
#include "plugins/cpu/quota.h"

#include "support/expect.h"
#include "support/sandbox.h"

/* The sandbox's `folder` is a mount of this type and these options, of the group `root`. */
static int32_t quota_of(const char *groups, const char *root, const char *folder, const char *type)
{
    return cpu_cgroup_quota(sandbox_printf("cgroup", "%s", groups),
                            sandbox_printf("mountinfo",
                                           "22 1 8:1 / / rw,relatime - ext4 /dev/sda1 rw\n"
                                           "a line that is cut short\n"
                                           "30 22 0:26 %s %s rw,nosuid shared:4 - %s\n",
                                           root, sandbox_path(folder), type));
}

static int32_t v2_quota(const char *groups, const char *root, const char *folder)
{
    return quota_of(groups, root, folder, "cgroup2 cgroup2 rw,nsdelegate");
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

TEST(without_cgroups_there_is_no_quota)
{
    const char *absent = sandbox_path("absent");
    assert_int_equal(cpu_cgroup_quota(absent, absent), INT32_MAX);
    assert_int_equal(cpu_cgroup_quota(sandbox_printf("cgroup", "0::/\n"), absent), INT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_v2_quota_rounds_up),
        cmocka_unit_test(the_tightest_group_above_the_process_counts),
        cmocka_unit_test(a_container_sees_its_own_group_at_the_mount),
        cmocka_unit_test(v1_is_read_from_the_cpu_controller_alone),
        cmocka_unit_test(without_cgroups_there_is_no_quota),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
