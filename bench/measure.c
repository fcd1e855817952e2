/* Runs a command, then prints its wall time and peak memory as a line of JSON.
 *
 * A process inherits its parent's peak, so a large benchmark script cannot ask for this itself. */
#include "base/host.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

int main(int argc, char **argv, char **environment)
{
    if (argc < 2) {
        fputs("usage: measure COMMAND [ARGUMENT]...\n", stderr);
        return 2;
    }
    double start = tp_now();
    pid_t child;
    int status, code = posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environment);
    struct rusage usage;
    if (code != 0 || wait4(child, &status, 0, &usage) < 0) {
        fprintf(stderr, "measure: cannot run %s: %s\n", argv[1], strerror(code));
        return 1;
    }
    printf("{\"seconds\": %.6f, \"peak_bytes\": %ld}\n", tp_now() - start, 1024 * usage.ru_maxrss);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
