/* Enough of FFmpeg's own container, NUT, to hand it raw frames with their times. */
#include "formats/video/ffmpeg.h"

#include <stdio.h>
#include <string.h>

enum {
    FRAME_IS_KEY = 1,
    FRAME_HAS_TIME = 8,
    FRAME_HAS_SIZE = 32,
    FRAME_HAS_CHECKSUM = 64,
    FRAME_HAS_FLAGS = 4096
};

/* Seven bits a byte, the highest first. */
static void add_numbers(tp_text *out, const uint64_t *values, int count)
{
    for (int i = 0; i < count; i++) {
        for (int shift = 63; shift >= 0; shift -= 7) {
            char byte = (char)((values[i] >> shift & 127) | (shift ? 128 : 0));
            if (values[i] >> shift || !shift)
                tp_text_append(out, &byte, 1);
        }
    }
}

#define ADD(out, ...)                                                                              \
    add_numbers(out, (uint64_t[]){__VA_ARGS__}, TP_COUNT(((uint64_t[]){__VA_ARGS__})))

static void add_string(tp_text *out, const char *string, size_t size)
{
    ADD(out, size);
    tp_text_append(out, string, size);
}

/* Of the bytes from `start`. Unlike zlib's, this CRC takes the highest bit first. */
static void add_checksum(tp_text *out, size_t start)
{
    uint32_t sum = 0;
    for (size_t i = start; i < out->length; i++) {
        sum ^= (uint32_t)(uint8_t)out->data[i] << 24;
        for (int bit = 0; bit < 8; bit++)
            sum = sum << 1 ^ (sum >> 31 ? 0x04c11db7 : 0);
    }
    uint8_t bytes[4];
    tp_put_be32(bytes, sum);
    tp_text_append(out, (const char *)bytes, sizeof bytes);
}

/* Empties `body`. */
static void add_packet(tp_text *out, const char code[8], tp_text *body)
{
    add_checksum(body, 0);
    tp_text_append(out, code, 8);
    add_string(out, tp_text_string(body), body->length);
    out->failed |= body->failed;
    tp_text_free(body);
}

static void add_pixel_code(tp_text *out, const tp_video *video)
{
    const tp_yuv *yuv = &video->yuv;
    bool deep = video->layout.depth != TP_DEPTH_U8, alpha = tp_has_alpha(&video->layout);
    const char planes[4] = {'Y', (char)(yuv->mono ? '1' : '3'),
                            (char)(10 * yuv->shift[0] + yuv->shift[1]), (char)yuv->bits};
    const char *code = !yuv->bits      ? (alpha  ? (deep ? "RBA\100" : "RGBA")
                                          : deep ? "RGB\60"
                                                 : "RGB\30")
                       : deep          ? planes
                       : yuv->mono     ? "Y800"
                       : yuv->shift[1] ? "I420"
                       : yuv->shift[0] ? "Y42B"
                                       : "444P";
    add_string(out, code, 4);
}

void tp_nut_add_header(tp_text *out, const tp_video *video, const int base[2], const int fps[2])
{
    static const char magic[] = "nut/multimedia container", rate_key[] = "r_frame_rate";
    tp_text_append(out, magic, sizeof magic);
    tp_text body = {0};
    /* The version, one stream, how far apart marks may be, and one time base. */
    ADD(&body, 3, 1, UINT16_MAX, 1, base[0], base[1]);
    /* All 255 codes mean a frame that says everything itself. No headers are left out. */
    ADD(&body, FRAME_HAS_FLAGS, 6, 0, 1, 0, 0, 0, 255, 0);
    add_packet(out, "NM\x7a\x56\x1f\x5f\x04\xad", &body);

    tp_layout seen = tp_seen_layout(&video->layout, &video->yuv);
    ADD(&body, 0, 0); /* stream 0 is video */
    add_pixel_code(&body, video);
    /* Its time base, no short times, no delay, flags or codec data, and its picture. */
    ADD(&body, 0, 0, 1, 0, 0, 0, seen.width, seen.height, video->aspect[0], video->aspect[1], 0);
    add_packet(out, "NS\x11\x40\x5b\xf2\xf9\xdb", &body);

    char rate[32];
    snprintf(rate, sizeof rate, "%d/%d", fps[0], fps[1]);
    ADD(&body, 1, 0, 0, 0, 1); /* of stream 0 and no chapter, one entry */
    add_string(&body, rate_key, strlen(rate_key));
    ADD(&body, 2); /* a text */
    add_string(&body, rate, strlen(rate));
    add_packet(out, "NI\xab\x68\xb5\x96\xba\x78", &body);
}

void tp_nut_add_frame(tp_text *out, uint64_t tick, size_t bytes)
{
    tp_text mark = {0};
    ADD(&mark, tick, 0);
    add_packet(out, "NK\xe4\xad\xee\xca\x45\x69", &mark);
    size_t start = out->length;
    /* A time that is given in full starts above the short ones, of which there is one. */
    ADD(out, 0, FRAME_IS_KEY | FRAME_HAS_TIME | FRAME_HAS_SIZE | FRAME_HAS_CHECKSUM, tick + 1,
        bytes);
    add_checksum(out, start);
}
