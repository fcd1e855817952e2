/* When a container's frames are shown, where that is not simply their rate. */
#include "formats/common/container_format.h"

#include <math.h>

bool tp_container_add_time(tp_container *container, double seconds, tp_error *error)
{
    tp_timing *timing = &container->state->timing;
    tp_lock(&timing->monitor);
    double *times = tp_grow(timing->times, timing->count, sizeof *times, error);
    if (times) {
        times[timing->count++] = seconds;
        timing->times = times;
    }
    tp_unlock(&timing->monitor);
    return times != NULL;
}

bool tp_container_time(const tp_container *container, int64_t index, double *seconds)
{
    tp_timing *timing = &container->state->timing;
    tp_lock(&timing->monitor);
    bool known = (uint64_t)index < timing->count;
    if (known)
        *seconds = timing->times[index];
    tp_unlock(&timing->monitor);
    return known;
}

void tp_nearest_fraction(double value, int fraction[2])
{
    const int most_under = 1001; /* as in 30000/1001 */
    double least = INFINITY;
    for (int under = 1; under <= most_under; under++) {
        double over = fmin(fmax(round(value * under), 1), INT32_MAX);
        if (fabs(over / under - value) < least - 1e-9) {
            least = fabs(over / under - value);
            fraction[0] = (int)over;
            fraction[1] = under;
        }
    }
}
