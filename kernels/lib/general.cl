// The input and the output of a graph whose code serves any layout of 8 or 16 bits. The table has
// their storage, as kernels/graph.h lists it.

TP_INLINE float4 tp_unpack_any(const tp_io *io, int leaf, int x, int y)
{
    global const int *storage = io->table + TP_INPUT_STORAGE;
    const int depth = storage[0], channels = storage[1];
    size_t first = tp_index(io->views[leaf], x, y) * channels;
    int4 stored =
        depth == TP_U8
            ? convert_int4(TP_GATHER(uchar, io->leaves[leaf] + first))
            : convert_int4(TP_GATHER(ushort, (global const ushort *)io->leaves[leaf] + first));
    float4 v = tp_from_counts(io, stored, depth, TP_LINEAR ? storage[2] : 0);
    return channels & 1 ? tp_with_alpha(v, 1.0f) : v;
}

TP_INLINE void tp_pack_any(const tp_io *io, int x, int y, float4 v)
{
    global const int *storage = io->table + TP_OUTPUT_STORAGE;
    tp_pack(io, x, y, v, storage[0] == TP_U8 ? TP_U8 : TP_U16, storage[1], storage[1], 0,
            storage[2], -1);
}
