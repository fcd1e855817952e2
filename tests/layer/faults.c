/* Which call is to fail, and the log of calls. */
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char failing[64];
static long failing_nth, counted;

void layer_arm(const char *name, long nth)
{
    layer_lock();
    snprintf(failing, sizeof failing, "%s", name);
    failing_nth = nth;
    counted = 0;
    layer_unlock();
}

__attribute__((constructor)) static void arm_from_environment(void)
{
    const char *text = getenv("LAYER_FAIL"), *colon = text ? strchr(text, ':') : NULL;
    if (!colon)
        return;
    snprintf(failing, sizeof failing, "%.*s", (int)(colon - text), text);
    failing_nth = strtol(colon + 1, NULL, 10);
}

long layer_counted(void)
{
    layer_lock();
    long count = counted;
    layer_unlock();
    return count;
}

bool layer_is_armed(void)
{
    return failing_nth > 0;
}

bool layer_call(const char *name, unsigned long long detail)
{
    static FILE *log;
    layer_lock();
    if (!log && getenv("LAYER_LOG"))
        log = fopen(getenv("LAYER_LOG"), "we");
    bool fails = false;
    if (strcmp(failing, "lost") == 0)
        fails = ++counted >= failing_nth && layer_is_armed();
    else if (strcmp(failing, "any") == 0 || strcmp(failing, name) == 0)
        fails = ++counted == failing_nth;
    if (log) {
        fprintf(log, "%s %llu%s\n", name, detail, fails ? " failed" : "");
        fflush(log);
    }
    layer_unlock();
    return fails;
}

bool layer_fails_late(const layer_command *command)
{
    layer_lock();
    bool fails = command->event && !command->blocking && strcmp(failing, "late") == 0 &&
                 ++counted == failing_nth;
    layer_unlock();
    return fails;
}
