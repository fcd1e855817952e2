/* Prints, as JSON, the best rates in GB/s at which TILEPIPE_DEVICE moves pinned memory: each way
 * alone, and each way while the other is busy too. `copy` is within its own memory, and counts the
 * bytes read and the bytes written. */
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

static bool measure_copy(rig *r, double *best, tp_error *error)
{
    const int rounds = 3, copies = 8; /* back to back, so that starting one counts for little */
    cl_command_queue queue = r->queues.queues[1];
    for (int i = 0; i < rounds; i++) {
        double start = tp_now();
        for (int n = 0; n < copies; n++) {
            if (!TP_CL(error, clEnqueueCopyBuffer, queue, r->buffers[n % 2], r->buffers[1 - n % 2],
                       0, 0, BYTES, 0, NULL, NULL))
                return false;
        }
        if (!TP_CL(error, clFinish, queue))
            return false;
        double rate = 2e-9 * copies * BYTES / (tp_now() - start);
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
    double rates[4] = {0};
    tp_device *device = tp_device_open(choice ? choice : "auto", &error);
    bool ok = device && set_up(&r, device, &error) && measure(&r, true, false, &rates[0], &error) &&
              measure(&r, false, true, &rates[1], &error) &&
              measure(&r, true, true, &rates[2], &error) && measure_copy(&r, &rates[3], &error);
    if (ok)
        printf("{\"write\": %.2f, \"read\": %.2f, \"both\": %.2f, \"copy\": %.2f}\n", rates[0],
               rates[1], rates[2], rates[3]);
    else
        fprintf(stderr, "ceiling: %s\n", error.message);
    tp_queues_close(&r.queues);
    for (int i = 0; i < 2; i++)
        tp_release_buffer(&r.buffers[i]);
    tp_device_close(device);
    return !ok;
}
