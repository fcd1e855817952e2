/* Opens TILEPIPE_DEVICE and closes it again, as the command does: what any run must spend. */
#include "app/driver.h"
#include "tilepipe.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    const char *device = getenv("TILEPIPE_DEVICE");
    app_ask_for_quick_start(device);
    tp_error error;
    tp_context *context = tp_context_create(device, &error);
    bool ok = context && tp_context_device(context, &error);
    if (!ok)
        fprintf(stderr, "floor: %s\n", error.message);
    tp_context_destroy(context);
    return !ok;
}
