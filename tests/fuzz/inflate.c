/* The inflater against zlib, alone and with helpers. The input is a size of segment and then raw
 * deflate data, which gets a header and, half of the time, a whole window before it. */
#include "fuzz.h"
#include "tests/unit/inflating.h"

enum {
    WINDOW = 32768,
    ROOM = 300000
};

/* Returns the size of a stream's start that ends on a byte. */
static size_t make_start(uint8_t *start, size_t room, size_t filled)
{
    static uint8_t window[WINDOW];
    for (size_t i = 0; i < filled; i++)
        window[i] = (uint8_t)(i % 251);
    z_stream z = {
        .next_in = window, .avail_in = (uInt)filled, .next_out = start, .avail_out = (uInt)room};
    if (deflateInit(&z, Z_BEST_SPEED) != Z_OK || deflate(&z, Z_SYNC_FLUSH) != Z_OK)
        abort();
    deflateEnd(&z);
    return z.total_out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t starts[2][2048];
    static size_t sizes[2];
    if (size < 2)
        return 0;
    int which = data[0] % 2;
    if (!sizes[which])
        sizes[which] = make_start(starts[which], sizeof starts[which], which ? WINDOW : 0);
    packed in = {NULL, sizes[which] + size - 1};
    uint8_t *stream = malloc(in.size);
    if (!stream)
        abort();
    memcpy(stream, starts[which], sizes[which]);
    memcpy(stream + sizes[which], data + 1, size - 1);
    in.data = stream;
    unpacked result;
    if (!unpacks_rightly(in, ROOM, 100 + 7 * (size_t)data[0], 2, &result))
        abort();
    free(stream);
    return 0;
}
