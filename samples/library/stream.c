/* A stream: filters raw 8-bit grey frames from standard input to standard output. It reads the next
 * frames, straight into pinned memory, while the device works on earlier ones.
 *
 *     cc stream.c $(pkg-config --cflags --libs tilepipe)
 *     ffmpeg -i in.mp4 -s 640x480 -f rawvideo -pix_fmt gray - | ./a.out 640 480 sobel >out.gray
 */
#include <stdio.h>
#include <stdlib.h>
#include <tilepipe.h>

enum {
    AHEAD = 4 /* frames that may be unfinished; each has an input and an output buffer */
};

static bool fail(tp_error *error, const char *message)
{
    snprintf(error->message, sizeof error->message, "%s", message);
    return false;
}

static bool pump(tp_stream *stream, tp_layout layout, char *buffers, tp_error *error)
{
    size_t bytes = (size_t)layout.width * layout.height, got = bytes;
    char *inputs = buffers, *outputs = buffers + AHEAD * bytes;
    for (uint64_t pushed = 0, written = 0; got == bytes || written < pushed;) {
        if (got == bytes && pushed < written + AHEAD) {
            tp_image input = {layout, inputs + pushed % AHEAD * bytes, 0};
            tp_image output = {layout, outputs + pushed % AHEAD * bytes, 0};
            got = fread(input.pixels, 1, bytes, stdin);
            if (got == bytes && !tp_stream_push(stream, &input, &output, error))
                return false;
            pushed += got == bytes;
        } else if (!tp_stream_wait(stream, written + 1, error)) {
            return false;
        } else if (!fwrite(outputs + written++ % AHEAD * bytes, bytes, 1, stdout)) {
            return fail(error, "cannot write");
        }
    }
    if (fflush(stdout) != 0)
        return fail(error, "cannot write");
    return (got == 0 && !ferror(stdin)) || fail(error, "cannot read a whole frame");
}

int main(int argc, char **argv)
{
    if (argc != 4 || atoi(argv[1]) < 1 || atoi(argv[2]) < 1) {
        fputs("Usage: stream WIDTH HEIGHT FILTER <IN >OUT\n", stderr);
        return 2;
    }
    tp_layout layout = {atoi(argv[1]), atoi(argv[2]), .channels = 1, .depth = TP_DEPTH_U8};
    size_t bytes = (size_t)layout.width * layout.height;

    tp_error error;
    tp_context *context = tp_context_create(getenv("TILEPIPE_DEVICE"), &error);
    tp_chain *chain = context ? tp_chain_create(&error) : NULL;
    bool ok = chain && tp_chain_add(chain, argv[3], &error);
    char *buffers = ok ? tp_pinned_alloc(context, 2 * AHEAD * bytes, &error) : NULL;
    tp_stream *stream = buffers ? tp_stream_open(context, chain, NULL, &error) : NULL;
    ok = stream && pump(stream, layout, buffers, &error);
    ok = tp_stream_close(stream, NULL, ok ? &error : NULL) && ok;
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    tp_chain_destroy(chain);
    tp_context_destroy(context); /* and the pinned memory with it */
    return !ok;
}
