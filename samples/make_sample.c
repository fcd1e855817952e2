/* Draws the sample picture, a landscape with edges at every scale and a little sensor noise.
 *
 *     make_sample OUT.png [WIDTH HEIGHT]
 */
#include <math.h>
#include <png.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct colour {
    float r, g, b;
} colour;

enum {
    RIDGES = 4,
    BALLOONS = 3
};

static const float shore = 0.74F; /* lengths are in picture heights */

static colour mix(colour a, colour b, float part)
{
    part = part < 0 ? 0 : part > 1 ? 1 : part;
    return (colour){a.r + part * (b.r - a.r), a.g + part * (b.g - a.g), a.b + part * (b.b - a.b)};
}

/* From 0 to 1, unrelated for neighbouring arguments. */
static float scatter(int x, int y)
{
    uint32_t bits = (uint32_t)x * 0x9e3779b1U + (uint32_t)y * 0x7f4a7c15U;
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 15) * 0x2c9277b5U;
    return (float)(bits >> 8) / (1 << 24);
}

static float smooth_noise(float x, float y)
{
    int column = (int)floorf(x), row = (int)floorf(y);
    float u = x - (float)column, v = y - (float)row, ends[2];
    for (int i = 0; i < 2; i++)
        ends[i] = scatter(column, row + i) * (1 - u) + scatter(column + 1, row + i) * u;
    return ends[0] * (1 - v) + ends[1] * v;
}

static float rough_noise(float x, float y, int octaves)
{
    float sum = 0;
    for (int i = 0; i < octaves; i++)
        sum +=
            (smooth_noise(ldexpf(x, i), ldexpf(y, i) + 17.0F * (float)i) - 0.5F) / (float)(1 << i);
    return sum;
}

static colour sky(float x, float y, float pixel)
{
    colour c = mix((colour){0.10F, 0.22F, 0.52F}, (colour){1.00F, 0.66F, 0.38F}, y / 0.55F);
    float from_sun = hypotf(x - 1.08F, y - 0.33F);
    c = mix(c, (colour){1, 0.90F, 0.62F}, 0.6F - 2.2F * from_sun);
    c = mix(c, (colour){1, 0.98F, 0.88F}, (0.065F - from_sun) / pixel);
    return mix(c, (colour){1, 0.84F, 0.78F}, 2.2F * (rough_noise(2.5F * x, 13 * y, 4) - 0.16F));
}

static colour add_balloon(colour behind, int number, float x, float y, float pixel)
{
    static const float places[BALLOONS][3] = {
        {0.42F, 0.25F, 0.135F}, {0.78F, 0.17F, 0.06F}, {1.32F, 0.20F, 0.085F}};
    static const colour stripes[] = {
        {0.86F, 0.12F, 0.16F}, {1.00F, 0.92F, 0.72F}, {0.05F, 0.55F, 0.58F}, {1.00F, 0.74F, 0.10F}};
    float size = places[number][2];
    float u = (x - places[number][0]) / size, v = (y - places[number][1]) / size;
    if (fabsf(u) > 1.1F || v < -1 || v > 1.7F)
        return behind;
    if (v > 1.3F) {
        float inside = v > 1.48F ? 0.13F - fabsf(u) : 0.012F - fabsf(fabsf(u) - 0.12F);
        return mix(behind, (colour){0.22F, 0.12F, 0.06F}, 0.5F + inside * size / pixel);
    }
    float half = v < 0.6F ? sqrtf(1 - v * v) : 0.8F - 0.93F * (v - 0.6F);
    float around = asinf(fmaxf(-1, fminf(u / (half + 1e-3F), 1)));
    colour cloth = stripes[(number + (int)(3.2F * around + 6.5F) % 2) % 4];
    cloth = mix(cloth, (colour){0.10F, 0.05F, 0.20F}, 0.22F - 0.25F * u + 0.08F * v);
    return mix(behind, cloth, (half - fabsf(u)) * size / pixel);
}

static colour scenery(float x, float y, const float *ridges, float pixel)
{
    int front = RIDGES - 1;
    while (front >= 0 && y < ridges[front] + pixel)
        front--;
    colour c = front < 0 ? sky(x, y, pixel) : (colour){0};
    for (int i = front < 0 ? 0 : front; i < RIDGES && (i == front || y > 0.2F); i++) {
        if (y < ridges[i])
            continue;
        float near = (float)i / (RIDGES - 1), rock = rough_noise(22 * x + 9 * y, 16 * y + near, 4);
        colour slope = mix((colour){0.56F, 0.42F, 0.58F}, (colour){0.04F, 0.14F, 0.14F}, near);
        slope = mix(slope, (colour){0.95F, 0.66F, 0.55F}, 0.7F * (y - ridges[i]) + 0.3F * rock);
        c = mix(c, slope, (y - ridges[i]) / pixel);
    }
    for (int i = 0; i < BALLOONS; i++)
        c = add_balloon(c, i, x, y, pixel);
    return c;
}

static void draw_column(uint8_t *out, int column, int width, int height)
{
    float pixel = 1.0F / (float)height, x = 1.5F * (float)column / (float)width, ridges[RIDGES];
    for (int i = 0; i < RIDGES; i++)
        ridges[i] = 0.46F + 0.07F * (float)i +
                    (0.15F - 0.025F * (float)i) * rough_noise(3 * x, 5.0F * (float)i, 7);
    ridges[RIDGES - 1] -=
        0.05F * scatter((int)(70 * x), 3) * (1 - 2 * fabsf(fmodf(70 * x, 1) - 0.5F));
    for (int row = 0; row < height; row++, out += 3 * (size_t)width) {
        float y = (float)row * pixel, depth = y - shore;
        colour c;
        if (depth < 0) {
            c = scenery(x, y, ridges, pixel);
        } else {
            float ripple = rough_noise(9 * x, 6 / (depth + 0.08F), 2);
            c = scenery(x, shore - 2.2F * depth + 0.35F * depth * ripple, ridges, pixel);
            c = mix(c, (colour){0.03F, 0.12F, 0.26F}, 0.3F);
        }
        const float channels[3] = {c.r, c.g, c.b};
        for (int i = 0; i < 3; i++) {
            float noise = 10 * (scatter(3 * column + i, row) - 0.5F);
            out[i] = (uint8_t)fmaxf(0, fminf(255 * channels[i] + noise + 0.5F, 255));
        }
    }
}

int main(int argc, char **argv)
{
    const long longest = 16384;
    long width = argc == 4 ? strtol(argv[2], NULL, 10) : 3000;
    long height = argc == 4 ? strtol(argv[3], NULL, 10) : 2000;
    if ((argc != 2 && argc != 4) || width < 1 || height < 1 || width > longest ||
        height > longest) {
        fprintf(stderr, "usage: make_sample OUT.png [WIDTH HEIGHT], each up to %ld\n", longest);
        return 2;
    }
    uint8_t *pixels = malloc(3 * (size_t)(width * height));
    if (!pixels) {
        perror("make_sample");
        return 1;
    }
    for (int column = 0; column < width; column++)
        draw_column(pixels + 3 * (size_t)column, column, (int)width, (int)height);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    int written = png_image_write_to_file(&image, argv[1], 0, pixels, 0, NULL);
    if (!written)
        fprintf(stderr, "make_sample: %s: %s\n", argv[1], image.message);
    free(pixels);
    return written ? 0 : 1;
}
