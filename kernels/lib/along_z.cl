// The first step of a separable filter that reaches along the third axis: it combines the planes
// into tp_sums. WEIGHTED has their weights in s.tp_data, and MEAN weighs them alike. Otherwise it
// takes their extreme, by kernels/lib/extreme.cl.

#define RUN (TP_CPU ? 16 : 4) // pixels of a row that a work-item takes at a time, TP_GROUP_X apart

TP_INLINE tp_sum take_in(tp_sum all, float weight, tp_sum more)
{
#if defined WEIGHTED
    return TP_FACTS & TP_FINITE || weight != 0.0f ? fma((tp_sum)weight, more, all) : all;
#elif defined MEAN
    return all + more;
#else
    return combine(all, more);
#endif
}

// A run that is cut short by `last` repeats that pixel.
TP_INLINE void combine_run(tp_stage s, int x, int y, int last)
{
    tp_sum all[RUN];
#pragma unroll
    for (int k = 0; k < RUN; k++)
#ifdef MAXIMUM
        all[k] = nothing();
#else
        all[k] = 0.0f;
#endif
    for (int i = 0; i <= 2 * s.tp_halo_z; i++) {
        tp_stage plane = tp_on_plane(s, s.z - s.tp_halo_z + i);
#ifdef WEIGHTED
        float weight = s.tp_data[i];
#else
        float weight = 1.0f;
#endif
        if (plane.tp_is_beyond) {
#pragma unroll
            for (int k = 0; k < RUN; k++)
                all[k] = take_in(all[k], weight, tp_weigh(tp_outside(s, 0)));
            continue;
        }
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            float4 v = tp_load(s.tp_io, 0, min(x + k * TP_GROUP_X, last), y + plane.tp_rows);
            all[k] = take_in(all[k], weight, tp_weigh(v));
        }
    }
#pragma unroll
    for (int k = 0; k < RUN; k++) {
#ifdef MEAN
        all[k] *= 1.0f / (2 * s.tp_halo_z + 1);
#endif
        if (x + k * TP_GROUP_X <= last)
            *TP_PARTIAL_OUT(s, tp_sum, x + k * TP_GROUP_X, y) = all[k];
    }
}

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int last = block.x + block.z - 1;
    for (int y = block.y + TP_ITEM_Y; y < block.y + block.w; y += TP_GROUP_Y) {
        for (int x = block.x + TP_ITEM_X; x <= last; x += RUN * TP_GROUP_X) {
            if (TP_CPU && x + RUN <= last + 1) // its loads then become one vector's
                combine_run(s, x, y, INT_MAX);
            else
                combine_run(s, x, y, last);
        }
    }
}
