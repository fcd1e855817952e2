/* Locks, the thread pool, and the way that threads report a failure. */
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

/* Threads that outlive their work, so that a run of many files starts each only once. Most work
 * waits for other work, so none is ever queued: if no thread is idle, the pool starts one. Start it
 * as {.monitor = TP_MONITOR}. */
typedef struct tp_thread_pool {
    tp_monitor monitor;
    struct tp_pool_thread *idle; /* the most recently used first, as its memory is warm */
} tp_thread_pool;

/* Ends the threads. Every group must have been joined. The pool may be used again. */
void tp_thread_pool_close(tp_thread_pool *pool);

/* What each thread of a group runs. `number` tells them apart, counting from 0. */
typedef void tp_thread_work(void *shared, int number);

/* Threads of a pool that run one function. Zero is a group that is not running. */
typedef struct tp_thread_group {
    tp_thread_pool *pool;
    tp_thread_work *work;
    void *shared;
    int running; /* under the pool's lock */
    pthread_cond_t finished;
} tp_thread_group;

/* Succeeds if at least one thread starts, so the work must not depend on getting all `count`. */
bool tp_thread_group_start(tp_thread_group *group, tp_thread_pool *pool, int count,
                           tp_thread_work *work, void *shared, tp_error *error);

/* Waits until each thread has returned from the work. The group may then be started again. */
void tp_thread_group_join(tp_thread_group *group);

/* Runs `work` on this thread and on up to `count` - 1 others, as many as start, and waits. */
void tp_run_parallel(tp_thread_pool *pool, int count, tp_thread_work *work, void *shared);

/* The first failure among threads; the later ones are its consequences. Zero is none yet. */
typedef struct tp_first_error {
    atomic_bool claimed, failed;
    tp_error error; /* complete once `failed` is set */
} tp_first_error;

/* Records the failure unless there was an earlier one. True if this one is the first. */
bool tp_first_error_set(tp_first_error *first, const tp_error *error);

/* True if nothing failed; else false, with the failure in `error`. */
bool tp_first_error_check(const tp_first_error *first, tp_error *error);

#endif
