/* Loaded with LD_PRELOAD. Each time that the process accepts a connection, the bytes that its heap
 * has in use are written to the file that HEAP_PROBE names. Unlike the resident size, that figure
 * is steady enough to show a small leak. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *path;

/* Later, the environment is a job's. */
__attribute__((constructor)) static void find_path(void)
{
    path = getenv("HEAP_PROBE");
}

int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len, int flags)
{
    struct mallinfo2 heap = mallinfo2();
    FILE *file = fopen(path, "we");
    if (!file || fprintf(file, "%zu\n", heap.uordblks + heap.hblkhd) < 0 || fclose(file) != 0)
        abort();
    return (int)syscall(SYS_accept4, fd, addr, addr_len, flags);
}
