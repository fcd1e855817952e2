/* The value of --shard, which Slurm or MPI may supply. */
#include "app/values.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A count of 0 says that nothing started this process as one of several. */
typedef struct place {
    int64_t index, count;
} place;

/* Reads digits, and returns what follows them or, if they are no number that fits, NULL. */
static const char *read_whole(const char *text, int64_t *value)
{
    char *end = NULL;
    *value = isdigit((unsigned char)*text) ? strtoll(text, &end, 10) : 0;
    return *value <= INT_MAX ? end : NULL;
}

static bool is_set(const char *name)
{
    const char *text = getenv(name);
    return text && *text;
}

static bool read_variable(const char *name, int64_t *value, tp_error *error)
{
    const char *text = getenv(name);
    if (!text)
        return tp_misuse(error, "--shard auto: %s is not set; give --shard I/N", name);
    const char *rest = read_whole(text, value);
    return (rest && !*rest) ||
           tp_misuse(error, "--shard auto: %s is '%s', not a whole number", name, text);
}

static bool find_array_task(place *task, tp_error *error)
{
    if (!is_set("SLURM_ARRAY_TASK_ID"))
        return true;
    int64_t id, low, high, step = 1;
    if (!read_variable("SLURM_ARRAY_TASK_ID", &id, error) ||
        !read_variable("SLURM_ARRAY_TASK_MIN", &low, error) ||
        !read_variable("SLURM_ARRAY_TASK_MAX", &high, error) ||
        (is_set("SLURM_ARRAY_TASK_STEP") && !read_variable("SLURM_ARRAY_TASK_STEP", &step, error)))
        return false;
    step = TP_MAX(step, 1);
    int64_t count = (high - low) / step + 1;
    task->count = count;
    if (is_set("SLURM_ARRAY_TASK_COUNT") &&
        !read_variable("SLURM_ARRAY_TASK_COUNT", &task->count, error))
        return false;
    /* For a list such as 2,5,8 Slurm states a step of 1. If the list is uneven, some task is off
     * the step that its count implies, and fails. */
    if (task->count != count)
        step = task->count > 1 && (high - low) % (task->count - 1) == 0
                   ? (high - low) / (task->count - 1)
                   : 0;
    if (step <= 0 || id < low || id > high || (id - low) % step != 0)
        return tp_misuse(error,
                         "--shard auto: task %lld has no place among %lld evenly spaced from %lld "
                         "to %lld; use --array=FIRST-LAST[:STEP], or give --shard I/N",
                         (long long)id, (long long)task->count, (long long)low, (long long)high);
    task->index = (id - low) / step;
    return true;
}

/* A batch script is told that it is rank 0 of all the job's tasks, but runs alone. */
static bool is_batch_script(void)
{
    const char *rank = getenv("SLURM_PROCID");
    return is_set("SLURM_JOB_ID") && !is_set("SLURM_STEP_ID") && !is_set("SLURM_STEP_NUM_TASKS") &&
           rank && strcmp(rank, "0") == 0;
}

static bool find_rank(place *rank, tp_error *error)
{
    /* MPI comes first: under Slurm its processes inherit the rank of their node's daemon. */
    const char *const launchers[][2] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"SLURM_PROCID", is_set("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS"},
    };
    for (int i = 0; i < TP_COUNT(launchers) - is_batch_script(); i++) {
        const char *index = launchers[i][0], *count = launchers[i][1];
        if (is_set(index))
            return read_variable(index, &rank->index, error) &&
                   read_variable(count, &rank->count, error) &&
                   (rank->index < rank->count ||
                    tp_misuse(error, "--shard auto: %s is not below %s", index, count));
    }
    return true;
}

static bool find_place(place *found, tp_error *error)
{
    place task = {0}, rank = {0};
    if (!find_array_task(&task, error) || !find_rank(&rank, error))
        return false;
    if (!task.count && !rank.count)
        return tp_misuse(error, "--shard auto needs a Slurm job array, srun or mpirun, and the "
                                "environment shows none; give --shard I/N");
    int64_t ranks = TP_MAX(rank.count, 1);
    *found = (place){task.index * ranks + rank.index, TP_MAX(task.count, 1) * ranks};
    return found->count <= INT_MAX || tp_misuse(error, "--shard auto: there are too many shards");
}

bool app_read_shard(const char *text, tp_options *options, tp_error *error)
{
    place shard = {0};
    if (strcasecmp(text, "auto") == 0) {
        if (!find_place(&shard, error))
            return false;
    } else {
        const char *rest = read_whole(text, &shard.index);
        rest = rest && *rest == '/' ? read_whole(rest + 1, &shard.count) : NULL;
        if (!rest || *rest || shard.index >= shard.count)
            return tp_misuse(error, "--shard takes auto, or I/N with I from 0 to N-1; not '%s'",
                             text);
    }
    options->shard = (int)shard.index;
    options->shard_count = (int)shard.count;
    return true;
}
