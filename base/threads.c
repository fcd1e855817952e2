#include "base/threads.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

typedef struct tp_pool_thread {
    pthread_t id;
    tp_thread_pool *pool;
    pthread_cond_t wake;

    /* Under the pool's lock. */
    tp_thread_group *group; /* NULL while it is idle */
    int number;
    bool dismissed;
    struct tp_pool_thread *next_idle;
} pool_thread;

static void *serve(void *argument)
{
    pool_thread *self = argument;
    tp_thread_pool *pool = self->pool;
    tp_lock(&pool->monitor);
    while (!self->dismissed) {
        tp_thread_group *group = self->group;
        if (!group) {
            pthread_cond_wait(&self->wake, &pool->monitor.mutex);
            continue;
        }
        tp_unlock(&pool->monitor);
        group->work(group->shared, self->number);
        /* It is idle by the time that a join returns, so the next group starts no new thread. */
        tp_lock(&pool->monitor);
        self->group = NULL;
        self->next_idle = pool->idle;
        pool->idle = self;
        if (--group->running == 0)
            pthread_cond_signal(&group->finished);
    }
    tp_unlock(&pool->monitor);
    return NULL;
}

/* Starting a thread can wait for a driver that is being loaded, so it is done without the lock. */
static pool_thread *take_thread(tp_thread_pool *pool, tp_error *error)
{
    tp_lock(&pool->monitor);
    pool_thread *thread = pool->idle;
    if (thread)
        pool->idle = thread->next_idle;
    tp_unlock(&pool->monitor);
    if (thread || !(thread = tp_alloc(1, sizeof *thread, error)))
        return thread;
    *thread = (pool_thread){.pool = pool, .wake = PTHREAD_COND_INITIALIZER};
    int code = pthread_create(&thread->id, NULL, serve, thread);
    if (code == 0)
        return thread;
    tp_fail(error, "cannot start a thread: %s", strerror(code));
    free(thread);
    return NULL;
}

void tp_thread_pool_close(tp_thread_pool *pool)
{
    tp_lock(&pool->monitor);
    pool_thread *thread = pool->idle;
    pool->idle = NULL;
    for (pool_thread *each = thread; each; each = each->next_idle) {
        each->dismissed = true;
        pthread_cond_signal(&each->wake);
    }
    tp_unlock(&pool->monitor);
    while (thread) {
        pool_thread *next = thread->next_idle;
        pthread_join(thread->id, NULL);
        free(thread);
        thread = next;
    }
}

bool tp_thread_group_start(tp_thread_group *group, tp_thread_pool *pool, int count,
                           tp_thread_work *work, void *shared, tp_error *error)
{
    *group = (tp_thread_group){pool, work, shared, 0, PTHREAD_COND_INITIALIZER};
    int started = 0;
    for (pool_thread *thread; started < count && (thread = take_thread(pool, error));) {
        tp_lock(&pool->monitor);
        thread->group = group;
        thread->number = started++;
        group->running++;
        pthread_cond_signal(&thread->wake);
        tp_unlock(&pool->monitor);
    }
    return started > 0;
}

void tp_thread_group_join(tp_thread_group *group)
{
    if (!group->pool)
        return;
    tp_lock(&group->pool->monitor);
    while (group->running > 0)
        pthread_cond_wait(&group->finished, &group->pool->monitor.mutex);
    tp_unlock(&group->pool->monitor);
    group->pool = NULL;
}

void tp_run_parallel(tp_thread_pool *pool, int count, tp_thread_work *work, void *shared)
{
    tp_thread_group others = {0};
    if (count > 1)
        tp_thread_group_start(&others, pool, count - 1, work, shared, NULL);
    work(shared, count - 1);
    tp_thread_group_join(&others);
}

bool tp_first_error_set(tp_first_error *first, const tp_error *error)
{
    bool is_first = !atomic_exchange(&first->claimed, true);
    if (is_first) {
        first->error = *error;
        first->failed = true;
    }
    while (!first->failed)
        sched_yield(); /* the first is still copying its message */
    return is_first;
}

bool tp_first_error_check(const tp_first_error *first, tp_error *error)
{
    bool failed = first->failed;
    if (failed && error)
        *error = first->error;
    return !failed;
}
