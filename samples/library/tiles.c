/* Tiles as they arrive: prints the strongest edge in each tile of an image or a sequence, while
 * later tiles are still on the device. No output is written, or ever held whole.
 *
 *     cc tiles.c $(pkg-config --cflags --libs tilepipe) && ./a.out photo.png
 */
#include <stdio.h>
#include <stdlib.h>
#include <tilepipe.h>

static void on_tile(void *user, const tp_tile *tile)
{
    const tp_image *image = &tile->image;
    int strongest = 0;
    for (int y = 0; y < image->layout.height; y++) {
        const unsigned char *row = (const unsigned char *)image->pixels + y * image->stride;
        for (int x = 0; x < image->layout.width; x++)
            strongest = row[x] > strongest ? row[x] : strongest;
    }
    fprintf(user, "frame %d, %dx%d at %d,%d: %d\n", tile->frame, image->layout.width,
            image->layout.height, tile->x, tile->y, strongest);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: tiles IN\n", stderr);
        return 2;
    }
    tp_options options = {
        .size = sizeof options,
        .depth = TP_DEPTH_U8,
        .channels = 1,
        .tile_columns = 2,
        .tile_rows = 4,
        .user = stdout,
        .on_tile = on_tile,
    };
    tp_error error;
    tp_context *context = tp_context_create(getenv("TILEPIPE_DEVICE"), &error);
    tp_chain *chain = context ? tp_chain_create(&error) : NULL;
    bool ok = chain && tp_chain_add(chain, "sobel", &error) &&
              tp_run_file(context, chain, argv[1], NULL, &options, NULL, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    tp_chain_destroy(chain);
    tp_context_destroy(context);
    return !ok;
}
