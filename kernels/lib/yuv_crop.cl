// Cuts a rectangle out of each plane of YUV, laid out as base/yuv.h says, and changes no sample.

TP_KERNEL
{
    TP_STAGE(s);
    // The first row to read; then for each run of a stored row, its end and how far on it is read.
    global const int *terms = (global const int *)s.tp_data;
    int4 block = TP_OWN_BLOCK, part = block;
    for (int run = 0, start = 0; run < 4; start = terms[1 + 2 * run], run++) {
        int offset = terms[2 + 2 * run];
        part.x = max(block.x, start);
        part.z = min(block.x + block.z, terms[1 + 2 * run]) - part.x;
        int top = terms[0];
        TP_EACH_PIXEL (part, x, y)
            *TP_PARTIAL_OUT(s, SAMPLE, x, y) = *TP_PARTIAL(s, 0, SAMPLE, x + offset, y + top);
    }
}
