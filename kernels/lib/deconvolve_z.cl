// The part along the third axis of each of deconvolve's blurs, with the weights in s.tp_data. As
// there, negative samples count as 0, and NaN and infinities are holes that are left out.

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    s.tp_inside = true;
    TP_EACH_PIXEL (block, x, y) {
        float4 sum = 0.0f, present = 0.0f;
        for (int i = 0; i <= 2 * s.tp_halo_z; i++) {
            float4 v = tp_read(tp_on_plane(s, s.z - s.tp_halo_z + i), x, y);
            int4 counts = TP_FACTS & TP_FINITE ? (int4)-1 : v < INFINITY;
            sum = fma((float4)s.tp_data[i], counts && v > 0.0f ? v : (float4)0.0f, sum);
            present += counts ? (float4)s.tp_data[i] : (float4)0.0f;
        }
        tp_write(s, x, y, tp_with_alpha(TP_FACTS & TP_FINITE ? sum : sum / present, 1.0f));
    }
}
