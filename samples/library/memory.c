/* Memory to memory: finds the edges of a square, and prints them.
 *
 *     cc memory.c $(pkg-config --cflags --libs tilepipe)
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilepipe.h>

int main(void)
{
    static unsigned char in[12][16], out[12][16];
    for (int y = 3; y < 9; y++)
        memset(&in[y][4], 255, 8);
    tp_layout grey = {.width = 16, .height = 12, .channels = 1, .depth = TP_DEPTH_U8};
    tp_image input = {.layout = grey, .pixels = in}, output = {.layout = grey, .pixels = out};

    tp_error error;
    tp_context *context = tp_context_create(getenv("TILEPIPE_DEVICE"), &error);
    tp_chain *chain = context ? tp_chain_create(&error) : NULL;
    bool ok = chain && tp_chain_add(chain, "sobel", &error) &&
              tp_run_memory(context, chain, &input, &output, 1, NULL, NULL, &error);
    tp_chain_destroy(chain);
    tp_context_destroy(context);
    if (!ok) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (int i = 0; i < 12 * 16; i++)
        printf("%c%s", out[i / 16][i % 16] ? '#' : '.', i % 16 == 15 ? "\n" : "");
    return 0;
}
