#include "base/threads.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

static void *run_member(void *argument)
{
    tp_crew *crew = argument;
    crew->work(crew->shared, atomic_fetch_add(&crew->numbered, 1));
    return NULL;
}

bool tp_crew_start(tp_crew *crew, int count, void (*work)(void *shared, int number), void *shared,
                   tp_error *error)
{
    crew->work = work;
    crew->shared = shared;
    crew->numbered = 0;
    crew->threads = tp_alloc((size_t)count, sizeof *crew->threads, error);
    if (!crew->threads)
        return false;
    int code = 0;
    while (crew->started < count && !code) {
        code = pthread_create(&crew->threads[crew->started], NULL, run_member, crew);
        crew->started += !code;
    }
    if (crew->started > 0)
        return true;
    tp_crew_join(crew);
    return tp_fail(error, "cannot start a thread: %s", strerror(code));
}

void tp_crew_join(tp_crew *crew)
{
    while (crew->started > 0)
        pthread_join(crew->threads[--crew->started], NULL);
    free(crew->threads);
    crew->threads = NULL;
}

void tp_work_together(int count, void (*work)(void *shared, int number), void *shared)
{
    tp_crew others = {0};
    if (count > 1)
        tp_crew_start(&others, count - 1, work, shared, NULL);
    work(shared, count - 1);
    tp_crew_join(&others);
}

bool tp_outcome_fail(tp_outcome *outcome, const tp_error *error)
{
    bool first = !atomic_exchange(&outcome->claimed, true);
    if (first) {
        outcome->error = *error;
        outcome->failed = true;
    }
    while (!outcome->failed)
        sched_yield(); /* the first is still copying its message */
    return first;
}

bool tp_outcome_get(const tp_outcome *outcome, tp_error *error)
{
    bool failed = outcome->failed;
    if (failed && error)
        *error = outcome->error;
    return !failed;
}
