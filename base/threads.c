#include "base/threads.h"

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
    return crew->started > 0 || tp_fail(error, "cannot start a thread: %s", strerror(code));
}

void tp_crew_join(tp_crew *crew)
{
    while (crew->started > 0)
        pthread_join(crew->threads[--crew->started], NULL);
    free(crew->threads);
    crew->threads = NULL;
}

void tp_outcome_fail(tp_outcome *outcome, const tp_error *error)
{
    if (!atomic_exchange(&outcome->failed, true))
        outcome->error = *error;
}

bool tp_outcome_get(const tp_outcome *outcome, tp_error *error)
{
    if (outcome->failed && error)
        *error = outcome->error;
    return !outcome->failed;
}
