#include "base/pipes.h"
#include "formats/video/y4m.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* -1 unless it is digits and then `after`. */
static int64_t whole_before(const char *text, char after)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && text[digits] == after ? strtoll(text, NULL, 10) : -1;
}

/* One with a zero means that it is not known. */
static bool parse_ratio(const char *text, int ratio[2])
{
    int64_t over = whole_before(text, ':');
    int64_t under = over < 0 ? -1 : whole_before(strchr(text, ':') + 1, '\0');
    if (under < 0 || TP_MAX(over, under) > INT32_MAX)
        return false;
    ratio[0] = under ? (int)over : 0;
    ratio[1] = over ? (int)under : 0;
    return true;
}

static bool parse_sampling(const char *text, tp_yuv *yuv, tp_error *error)
{
    /* With a depth there is no word for the siting, and such video comes from H.264 or later. */
    static const struct {
        const char *name;
        bool has_depth;
        tp_yuv yuv;
    } kinds[] = {
        {"420jpeg", false, {.shift = {1, 1}, .siting = {1, 1}}},
        {"420", false, {.shift = {1, 1}, .siting = {1, 1}}},
        {"420mpeg2", false, {.shift = {1, 1}, .siting = {0, 1}}},
        {"420paldv", false, {.shift = {1, 1}}},
        {"422", false, {.shift = {1, 0}}},
        {"444", false, {0}},
        {"mono", false, {.mono = 1}},
        {"420p", true, {.shift = {1, 1}, .siting = {0, 1}}},
        {"422p", true, {.shift = {1, 0}}},
        {"444p", true, {0}},
        {"mono", true, {.mono = 1}},
    };
    for (int i = 0; i < TP_COUNT(kinds); i++) {
        size_t length = strlen(kinds[i].name);
        if (strncasecmp(text, kinds[i].name, length) != 0)
            continue;
        int64_t bits = kinds[i].has_depth ? whole_before(text + length, '\0')
                       : text[length]     ? -1
                                          : 8;
        if (bits >= 8 && bits <= (TP_LITTLE_ENDIAN ? 16 : 8)) {
            *yuv = kinds[i].yuv;
            yuv->bits = (int)bits;
            return true;
        }
    }
    return tp_fail(error,
                   "Y4M of the kind C%.20s cannot be read, only 420, 422, 444 and mono of 8 to 16 "
                   "bits; FFmpeg converts it with -pix_fmt yuv444p",
                   text);
}

static const char *after(const char *word, const char *start)
{
    return strncmp(word, start, strlen(start)) == 0 ? word + strlen(start) : NULL;
}

static bool parse_header(tp_container *container, tp_y4m *y4m, tp_error *error)
{
    tp_video *video = &y4m->video;
    char words[sizeof y4m->header], *rest = NULL;
    for (size_t i = 0; i < sizeof words; i++) /* errors quote it */
        words[i] = !y4m->header[i] || isgraph((uint8_t)y4m->header[i]) ? y4m->header[i] : (char)' ';
    int64_t size[2] = {-1, -1}, matrix = 0;
    const char *sampling = NULL, *older = "420jpeg", *range = "";
    video->interlace = '?';
    for (char *word = strtok_r(words + strlen(TP_Y4M_MAGIC), " ", &rest); word;
         word = strtok_r(NULL, " ", &rest)) {
        bool ok = true;
        if (*word == 'W' || *word == 'H')
            ok = (size[*word == 'H'] = whole_before(word + 1, '\0')) >= 0;
        else if (*word == 'F' || *word == 'A')
            ok = parse_ratio(word + 1, *word == 'F' ? container->fps : video->aspect);
        else if (*word == 'I')
            ok = (video->interlace = word[1]) && strchr("ptbm?", word[1]);
        else if (*word == 'C')
            sampling = word + 1;
        else if (after(word, "XYSCSS="))
            older = after(word, "XYSCSS=");
        else if (after(word, "XCOLORRANGE="))
            range = after(word, "XCOLORRANGE=");
        else if (after(word, TP_Y4M_MATRIX))
            matrix = whole_before(after(word, TP_Y4M_MATRIX), '\0');
        if (!ok)
            return tp_fail(error, "its Y4M header is damaged at '%.30s'", word);
    }
    if (size[0] < 0 || size[1] < 0)
        return tp_fail(error, "its Y4M header has no width or no height");
    tp_yuv *yuv = &video->yuv;
    if (!tp_size_check(size[0], size[1], error) ||
        !parse_sampling(sampling ? sampling : older, yuv, error))
        return false;
    yuv->width = (int)size[0];
    yuv->height = (int)size[1];
    yuv->full_range = strcmp(range, "FULL") == 0;
    int asked = container->state->settings.observer->options->matrix;
    yuv->matrix = asked                                              ? asked
                  : matrix == 601 || matrix == 709 || matrix == 2020 ? (int)matrix
                                                                     : tp_usual_matrix(yuv->height);
    video->layout = tp_yuv_storage(yuv);
    return true;
}

/* As tp_video_read_line, but in a file it reads at *at, and moves that on. */
static bool read_line(const tp_container *container, uint64_t *at, char *line, size_t room)
{
    if (container->serial)
        return tp_video_read_line(container->state->input, line, room);
    size_t got = tp_input_read_at(container->state->input, *at, line, room - 1), length = 0;
    for (; length < got && line[length] != '\n'; length++)
        line[length] = line[length] ? line[length] : (char)'?';
    line[length] = '\0';
    *at += length + 1;
    return length < got;
}

/* Passes the line before frame `number`. */
static bool read_mark(const tp_container *container, uint64_t *at, int64_t number, bool *ended,
                      tp_error *error)
{
    const tp_input *input = container->state->input;
    char line[1024];
    bool at_end = *at >= input->size, whole = read_line(container, at, line, sizeof line);
    *ended = !whole && !*line && (container->serial || at_end);
    if (input->stopped)
        return tp_fail(error, "stopped");
    if (*ended)
        return number > 1 || tp_fail(error, "the Y4M has no frames");
    if (whole && (strcmp(line, "FRAME") == 0 || after(line, "FRAME ")))
        return true;
    if (after(line, TP_Y4M_MAGIC))
        return tp_fail(error, "another Y4M starts after frame %" PRId64 "; join them with FFmpeg",
                       number - 1);
    if (!whole && strncmp(line, "FRAME", TP_MIN(strlen(line), 5)) == 0)
        return tp_fail(error, "frame %" PRId64 " is cut short before its samples", number);
    const tp_yuv *yuv = &((const tp_video *)container->state->own)->yuv;
    return tp_fail(error, "damaged Y4M: frame %" PRId64 " does not start with FRAME%s", number,
                   yuv->bits > 8 && yuv->width & yuv->shift[0]
                       ? "; FFmpeg 5 leaves bytes out at an odd width and this depth"
                       : "");
}

static size_t frame_bytes(const tp_y4m *y4m)
{
    return tp_video_frame_bytes(&y4m->video.yuv, &y4m->video.layout);
}

/* Where no frame has parameters, the file's size tells how many there are. */
static int64_t count_by_size(const tp_container *container, const tp_y4m *y4m)
{
    static const char mark[] = "FRAME\n";
    const tp_input *input = container->state->input;
    uint64_t each = strlen(mark) + frame_bytes(y4m), all = input->size - y4m->first;
    const uint64_t places[] = {y4m->first, y4m->first + all / each / 2 * each, input->size - each};
    for (int i = 0; i < TP_COUNT(places); i++) {
        char found[sizeof mark] = "";
        if (all < each || all % each || !tp_input_read_at(input, places[i], found, strlen(mark)) ||
            strcmp(found, mark) != 0)
            return 0;
    }
    return (int64_t)(all / each);
}

bool tp_y4m_open(tp_container *container, tp_error *error)
{
    tp_input *input = container->state->input;
    tp_y4m *y4m = container->state->own = tp_alloc(1, sizeof *y4m, error);
    container->serial = !S_ISREG(input->status.st_mode);
    if (!y4m || (!container->serial && !tp_input_make_seekable(input, error)))
        return false;
    if (container->serial)
        tp_enlarge_pipe(input->fd);
    if (!read_line(container, &y4m->first, y4m->header, sizeof y4m->header) ||
        !after(y4m->header, TP_Y4M_MAGIC))
        return tp_fail(error, "its Y4M header is cut short or too long");
    if (!parse_header(container, y4m, error))
        return false;
    y4m->next = y4m->first;
    container->frames = container->serial ? 0 : count_by_size(container, y4m);
    container->estimate = container->serial ? 0 : (int64_t)(input->size / (frame_bytes(y4m) + 6));
    return true;
}

/* A last frame that is cut short counts, so that whoever is given it fails. */
bool tp_y4m_count(tp_container *container, tp_error *error)
{
    const tp_y4m *y4m = container->state->own;
    if (container->serial)
        return tp_misuse(error, "the frames in a pipe cannot be counted ahead; use a file");
    bool ended = false;
    int64_t count = 0;
    for (uint64_t at = y4m->first; !ended; at += frame_bytes(y4m), count += !ended) {
        if (!read_mark(container, &at, count + 1, &ended, error))
            return false;
    }
    container->frames = count;
    return true;
}

bool tp_y4m_advance(tp_container *container, bool *ended, tp_error *error)
{
    tp_y4m *y4m = container->state->own;
    int64_t number = container->state->passed + 1;
    uint64_t at = y4m->next, size = container->state->input->size;
    if (!tp_video_pass_rest(container, error) || !read_mark(container, &at, number, ended, error))
        return false;
    if (*ended)
        return true;
    if (!container->serial && frame_bytes(y4m) > size - at)
        return tp_video_fail_short(&y4m->video, number, size - at, error);
    y4m->video.at = at;
    y4m->video.unread = container->serial ? frame_bytes(y4m) : 0;
    y4m->next = at + frame_bytes(y4m);
    return true;
}
