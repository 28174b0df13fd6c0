/* What each launcher tells a process through its environment. */
#include "collective/launch.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/platform/environment.h"
#include "base/sized.h"
#include "collective/group.h"
#include "config/value.h"

typedef struct launcher {
    const char *rank, *rank_count, *local_rank;
    bool goes_by_count; /* its rank is set outside a launch too */
} launcher;

/* An mpirun inside a Slurm job starts its daemons with srun, so Slurm's numbers are not the ranks'
 * there. A batch script has SLURM_PROCID but is no step. PMIx gives the count by a call alone. */
static const launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", false},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", false},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", true},
    {"PMIX_RANK", NULL, NULL, false},
};

static const launcher *const slurm = &launchers[2];

static bool is_set(const char *variable)
{
    return variable && environment_value(variable);
}

static tn_status read_number(const char *variable, int32_t least, int32_t most, int32_t *number)
{
    const char *text = environment_value(variable);
    int64_t value = 0;
    tn_status status =
        text ? value_int(text, least, most, &value)
             : fail(TN_ERR_CONFIG, "it is not set, though the launcher's other variables are");
    *number = (int32_t)value;
    return named_status(status, variable);
}

static tn_status read_launcher(const launcher *self, tn_launch_info *info)
{
    *info = (tn_launch_info){.launched = true};
    TRY(self->rank_count ? read_number(self->rank_count, 1, MAX_RANKS, &info->rank_count) : TN_OK);
    int32_t last = (info->rank_count ? info->rank_count : MAX_RANKS) - 1;
    TRY(read_number(self->rank, 0, last, &info->rank));
    /* srun sets PMI's rank and count too, but not its local rank. */
    const char *local = is_set(self->local_rank) || !is_set(slurm->rank_count) ? self->local_rank
                                                                               : slurm->local_rank;
    info->local_rank = info->rank;
    return is_set(local) ? read_number(local, 0, last, &info->local_rank) : TN_OK;
}

tn_status launch_read(tn_launch_info *info)
{
    for (const launcher *each = launchers; each < launchers + COUNT_OF(launchers); each++) {
        if (is_set(each->rank_count) || (!each->goes_by_count && is_set(each->rank))) {
            return read_launcher(each, info);
        }
    }
    *info = (tn_launch_info){.rank_count = 1};
    return TN_OK;
}

tn_status tn_launch_describe(tn_launch_info *info)
{
    tn_launch_info ours;
    TRY(named_status(launch_read(&ours), __func__));
    return sized_write(__func__, info, &ours, sizeof ours);
}
