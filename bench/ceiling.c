/* Prints, as JSON, the best rates in GB/s at which TILEPIPE_DEVICE moves pinned memory: each way
 * alone, and each way while the other is busy too. */
#include "base/host.h"
#include "tiling/queues.h"

#include <stdio.h>
#include <stdlib.h>

#define BYTES (256 * TP_MIB)

typedef struct rig {
    tp_queues queues;
    cl_mem buffers[2];
    void *host[2];
} rig;

static bool measure(rig *r, bool writes, bool reads, double *best, tp_error *error)
{
    const int rounds = 9;
    cl_command_queue in = r->queues.queues[0], out = r->queues.queues[2];
    for (int i = 0; i < rounds; i++) {
        double start = tp_now();
        if ((writes && !TP_CL(error, clEnqueueWriteBuffer, in, r->buffers[0], CL_FALSE, 0, BYTES,
                              r->host[0], 0, NULL, NULL)) ||
            (reads && !TP_CL(error, clEnqueueReadBuffer, out, r->buffers[1], CL_FALSE, 0, BYTES,
                             r->host[1], 0, NULL, NULL)) ||
            !TP_CL(error, clFlush, out) || !TP_CL(error, clFinish, in) ||
            !TP_CL(error, clFinish, out))
            return false;
        double rate = 1e-9 * BYTES / (tp_now() - start);
        *best = TP_MAX(*best, rate);
    }
    return true;
}

static bool set_up(rig *r, tp_device *device, tp_error *error)
{
    for (int i = 0; i < 2; i++) {
        uint32_t *words = r->host[i] = tp_device_pin(device, BYTES, error);
        if (!words)
            return false;
        for (uint32_t n = 0; n < BYTES / sizeof *words; n++)
            words[n] = n * 2654435761U;
        r->buffers[i] = tp_device_buffer(device, CL_MEM_READ_WRITE, BYTES, words, error);
        if (!r->buffers[i])
            return false;
    }
    return tp_queues_open(&r->queues, device, TP_QUEUES_THREE, false, error);
}

int main(void)
{
    const char *choice = getenv("TILEPIPE_DEVICE");
    tp_error error;
    rig r = {0};
    double rates[3] = {0};
    tp_device *device = tp_device_open(choice ? choice : "auto", &error);
    bool ok = device && set_up(&r, device, &error) && measure(&r, true, false, &rates[0], &error) &&
              measure(&r, false, true, &rates[1], &error) &&
              measure(&r, true, true, &rates[2], &error);
    if (ok)
        printf("{\"write\": %.2f, \"read\": %.2f, \"both\": %.2f}\n", rates[0], rates[1], rates[2]);
    else
        fprintf(stderr, "ceiling: %s\n", error.message);
    tp_queues_close(&r.queues);
    for (int i = 0; i < 2; i++)
        tp_release_buffer(&r.buffers[i]);
    tp_device_close(device);
    return !ok;
}
