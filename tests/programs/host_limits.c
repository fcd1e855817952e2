/* Prints the cores and the bytes of memory that the library takes this process to have. */
#include "base/host.h"

#include <stdio.h>

int main(void)
{
    printf("%d %llu\n", tp_host_cores(), (unsigned long long)tp_host_memory());
    return 0;
}
