#include "formats/metadata/affine.h"

#include <math.h>

tp_pixel_map tp_pixel_map_of(const tp_change *change)
{
    int turn = change->orientation;
    const bool reversed[2] = {turn == 2 || turn == 3 || turn >= 7,
                              turn == 3 || turn == 4 || turn == 6 || turn == 7};
    tp_pixel_map map = {.swaps = turn >= 5};
    for (int axis = 0; axis < 2; axis++) {
        int upright = axis ^ map.swaps;
        double start = change->transform.origin[upright];
        double side = upright ? change->from.height : change->from.width;
        map.start[axis] = reversed[axis] ? side - start : start;
        map.step[axis] = (reversed[axis] ? -1 : 1) / change->transform.scale[upright];
    }
    return map;
}

tp_pixel_map tp_pixel_map_from_centre(tp_pixel_map map)
{
    for (int axis = 0; axis < 2; axis++)
        map.start[axis] += 0.5 * (map.step[axis] - 1);
    return map;
}

void tp_pixel_map_point(const tp_pixel_map *map, double point[2])
{
    const double stored[2] = {point[0], point[1]};
    for (int axis = 0; axis < 2; axis++)
        point[axis ^ map->swaps] = (stored[axis] - map->start[axis]) / map->step[axis];
}

bool tp_moves_pixels(const tp_change *change)
{
    const tp_transform *t = &change->transform;
    return change->orientation > 1 || t->origin[0] != 0 || t->origin[1] != 0 || t->scale[0] != 1 ||
           t->scale[1] != 1;
}

void tp_affine_follow(tp_affine *affine, const tp_pixel_map *map)
{
    for (int row = 0; row < 2; row++) {
        double *terms = affine->terms[row];
        const double stored[2] = {terms[1], terms[2]};
        for (int axis = 0; axis < 2; axis++) {
            terms[0] += stored[axis] * map->start[axis];
            terms[1 + (axis ^ map->swaps)] = stored[axis] * map->step[axis];
        }
    }
}

static bool read_parted(const char *text, const char *separators, double *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        char word[128];
        text += strspn(text, separators);
        size_t length = strcspn(text, separators);
        if (length == 0 || length >= sizeof word)
            return false;
        memcpy(word, text, length);
        word[length - (text[length - 1] == ',')] = '\0';
        char *comma = strchr(word, ',');
        if (comma)
            *comma = '.';
        if (!tp_parse_number(word, &numbers[i]))
            return false;
        text += length;
    }
    return true;
}

bool tp_read_numbers(const char *text, double *numbers, int count)
{
    const char *space = " \t\r\n\x1a"; /* DOS ends a text with the last of these */
    return read_parted(text, space, numbers, count) ||
           (count > 1 && read_parted(text, " \t\r\n,", numbers, count));
}

void tp_write_number(tp_text *text, double number)
{
    if (number == floor(number) && fabs(number) < 1e15)
        tp_text_printf(text, "%lld", (long long)number);
    else
        tp_text_add(text, tp_number_text(number).text);
}

bool tp_world_read(const char *text, tp_affine *affine, tp_error *error)
{
    double lines[6];
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) /* a byte-order mark */
        text += 3;
    if (!tp_read_numbers(text, lines, 6))
        return tp_fail(error, "it does not start with six numbers");
    for (int row = 0; row < 2; row++) {
        double across = lines[row], down = lines[2 + row];
        if (across == 0 && down == 0)
            return tp_fail(error, "its pixels have no size");
        affine->terms[row][0] = lines[4 + row] - 0.5 * (across + down);
        affine->terms[row][1] = across;
        affine->terms[row][2] = down;
    }
    return true;
}

void tp_world_write(const tp_affine *affine, tp_text *text)
{
    for (int line = 0; line < 6; line++) {
        const double *terms = affine->terms[line % 2];
        tp_write_number(text,
                        line < 4 ? terms[1 + line / 2] : terms[0] + 0.5 * (terms[1] + terms[2]));
        tp_text_add(text, "\n");
    }
}
