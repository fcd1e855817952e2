// A mask is a pixel's last sample, of `size` bytes, which are all 0 where the pixel is hidden and
// all 1 elsewhere. Stages see a hidden pixel as NaN, like nodata.

TP_INLINE float4 tp_apply_mask(const tp_io *io, int leaf, int x, int y, float4 v, int pixel_bytes)
{
    bool shown = io->leaves[leaf][(tp_index(io->views[leaf], x, y) + 1) * pixel_bytes - 1];
    return shown ? v : tp_with_alpha(NAN, v.w);
}

TP_INLINE bool tp_is_hidden(float4 v)
{
    return isnan(v.x) && isnan(v.y) && isnan(v.z);
}

TP_INLINE void tp_write_mask(const tp_io *io, int x, int y, float4 v, int pixel_bytes, int size)
{
    for (int i = 1; i <= size; i++)
        io->out[(tp_index(io->out_view, x, y) + 1) * pixel_bytes - i] = !tp_is_hidden(v);
}

TP_INLINE float4 tp_mask_to_alpha(float4 v)
{
    return tp_with_alpha(v, tp_is_hidden(v) ? 0.0f : v.w);
}
