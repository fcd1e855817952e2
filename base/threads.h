/* Threads that work side by side, and what they share. */
#ifndef TP_BASE_THREADS_H
#define TP_BASE_THREADS_H

#include "base/common.h"

#include <pthread.h>
#include <stdatomic.h>

/* A lock and the condition that something under it has changed. */
typedef struct tp_monitor {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} tp_monitor;

#define TP_MONITOR ((tp_monitor){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

static inline void tp_lock(tp_monitor *monitor)
{
    pthread_mutex_lock(&monitor->mutex);
}

static inline void tp_wait(tp_monitor *monitor)
{
    pthread_cond_wait(&monitor->changed, &monitor->mutex);
}

static inline void tp_unlock(tp_monitor *monitor)
{
    pthread_mutex_unlock(&monitor->mutex);
}

static inline void tp_wake_and_unlock(tp_monitor *monitor)
{
    pthread_cond_broadcast(&monitor->changed);
    pthread_mutex_unlock(&monitor->mutex);
}

/* Threads that run the same function, each with its own number from 0. Zero is an idle crew. */
typedef struct tp_crew {
    void (*work)(void *shared, int number);
    void *shared;
    pthread_t *threads;
    int started;
    atomic_int numbered;
} tp_crew;

/* Fails only if not even one thread starts, so work must not depend on `count`. */
bool tp_crew_start(tp_crew *crew, int count, void (*work)(void *shared, int number), void *shared,
                   tp_error *error);

/* Waits for the threads and leaves the crew idle. */
void tp_crew_join(tp_crew *crew);

/* Runs `work` on this thread and on up to `count` - 1 others, as many as start, and waits. */
void tp_work_together(int count, void (*work)(void *shared, int number), void *shared);

/* The first failure among threads; the later ones are its consequences. Zero is none yet. */
typedef struct tp_outcome {
    atomic_bool claimed, failed;
    tp_error error; /* complete once `failed` is set */
} tp_outcome;

/* True if this failure is the first. */
bool tp_outcome_fail(tp_outcome *outcome, const tp_error *error);

/* True if nothing failed; else false, with the failure in `error`. */
bool tp_outcome_get(const tp_outcome *outcome, tp_error *error);

#endif
