/* The //! lines of a filter. */
#include "base/text.h"
#include "kernels/filter.h"
#include "kernels/text/lexer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t";

typedef struct parser {
    tp_filter *filter;
    char *rest; /* of the line */
    int line;
    tp_text about;
    /* These are read last, as they may name a parameter that is declared after them. */
    struct late_line {
        char *text;
        int line;
    } halo, halo_z, size;
    int percentile_lines[TP_MAX_PERCENTILES];
    int images;
} parser;

/* Empty at the end of the line. */
static const char *next_word(parser *p)
{
    char *word = p->rest;
    p->rest += strcspn(p->rest, blanks);
    if (*p->rest)
        *p->rest++ = '\0';
    p->rest += strspn(p->rest, blanks);
    return word;
}

static bool check_unique(const tp_named_text *lines, int count, const char *name, tp_error *error)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(lines[i].name, name) == 0)
            return tp_fail(error, "'%s' is declared twice", name);
    }
    return true;
}

/* With a filter, the name must differ from those of its parameters and images. */
static bool check_name(const tp_filter *filter, const char *name, bool is_member, tp_error *error)
{
    if (!tp_is_identifier(name))
        return tp_fail(error, "'%s' is not a name: use letters, digits and _", name);
    if (strncmp(name, "tp_", 3) == 0)
        return tp_fail(error, "'%s': names that start with tp_ are reserved", name);
    if (is_member && tp_is_keyword(name))
        return tp_fail(error, "'%s' is a word of OpenCL C; choose another name", name);
    if (filter && tp_filter_find_param(filter, name) >= 0)
        return tp_fail(error, "'%s' is declared twice", name);
    return !filter || check_unique(filter->derived, filter->derived_count, name, error);
}

static bool add_param(parser *p, tp_param param, tp_error *error)
{
    tp_filter *filter = p->filter;
    if (!check_name(filter, param.name, param.kind != TP_PARAM_IMAGE && !filter->built_in, error))
        return false;
    if (filter->param_count == TP_MAX_PARAMS)
        return tp_fail(error, "more than %d parameters", TP_MAX_PARAMS);
    param.help = p->rest;
    param.slot = filter->slot_count;
    filter->slot_count += param.kind == TP_PARAM_COLOUR ? 4 : param.kind == TP_PARAM_IMAGE ? 2 : 1;
    filter->params[filter->param_count++] = param;
    return true;
}

static bool read_colour(parser *p, tp_error *error)
{
    tp_param param = {TP_PARAM_COLOUR, next_word(p), .preset = NULL};
    param.preset = next_word(p);
    float colour[4];
    if (!*param.preset)
        return tp_fail(error, "write: //! param colour NAME #rrggbb [help]");
    return (tp_colour_parse(&param, param.preset, colour, error) ||
            tp_fail_in(error, "the default")) &&
           add_param(p, param, error);
}

static bool read_param(parser *p, tp_error *error)
{
    const char *type = next_word(p);
    if (strcmp(type, "colour") == 0 || strcmp(type, "color") == 0)
        return read_colour(p, error);
    tp_param param = {.is_bool = strcmp(type, "bool") == 0};
    param.kind = param.is_bool || strcmp(type, "int") == 0 ? TP_PARAM_INT : TP_PARAM_FLOAT;
    param.name = next_word(p);
    param.preset = next_word(p);
    param.low = param.is_bool ? "0" : next_word(p);
    param.high = param.is_bool ? "1" : next_word(p);
    double low, high, preset, most = param.kind == TP_PARAM_INT ? INT32_MAX : FLT_MAX;
    if ((param.kind == TP_PARAM_FLOAT && strcmp(type, "float") != 0) ||
        !tp_parse_number(param.low, &low) || !tp_parse_number(param.high, &high))
        return tp_fail(error,
                       "write: //! param float|int NAME DEFAULT MIN MAX [help], or bool NAME "
                       "0|1, or colour NAME #rrggbb");
    if (low < -most - 1 || high > most)
        return tp_fail(error, "the range of %s does not fit an OpenCL %s", param.name, type);
    if (!tp_param_parse(&param, param.preset, &preset, error))
        return tp_fail_in(error, "the default");
    return add_param(p, param, error);
}

static bool read_choice(parser *p, tp_error *error)
{
    tp_param param = {.kind = TP_PARAM_CHOICE, .name = next_word(p)};
    param.preset = next_word(p);
    const char *choices = param.choices = next_word(p);
    size_t length = strlen(choices);
    double place;
    if (!length || *choices == '|' || choices[length - 1] == '|' || strstr(choices, "||"))
        return tp_fail(error, "write: //! choice NAME DEFAULT A|B [help]");
    if (length >= TP_MAX_CHOICES_TEXT)
        return tp_fail(error, "the choices are over the limit of %d bytes",
                       TP_MAX_CHOICES_TEXT - 1);
    return (tp_param_parse(&param, param.preset, &place, error) ||
            tp_fail_in(error, "the default")) &&
           add_param(p, param, error);
}

static bool count_image(parser *p, tp_error *error)
{
    return ++p->images <= TP_MAX_IMAGES || tp_fail(error, "more than %d images", TP_MAX_IMAGES);
}

static bool add_image(parser *p, tp_image_kind kind, tp_error *error)
{
    if (!count_image(p, error))
        return false;
    tp_param param = {TP_PARAM_IMAGE,
                      next_word(p),
                      .preset = kind == TP_IMAGE_ALIKE ? "@0" : NULL,
                      .required = kind != TP_IMAGE_ALIKE,
                      .image = kind,
                      .names_file = true};
    return add_param(p, param, error);
}

static bool read_image(parser *p, tp_error *error)
{
    return add_image(p, TP_IMAGE_ALIKE, error);
}

static bool read_texture(parser *p, tp_error *error)
{
    return add_image(p, TP_IMAGE_TEXTURE, error);
}

static bool read_about(parser *p, tp_error *error)
{
    tp_text_printf(&p->about, "%s%s", p->about.length ? " " : "", p->rest);
    return !p->about.failed || tp_no_memory(error);
}

static char *without_comment(char *text)
{
    char *comment = strstr(text, "//");
    if (comment)
        *comment = '\0';
    return tp_trim_blanks(text);
}

static bool note_line(parser *p, struct late_line *late, const char *what, tp_error *error)
{
    if (late->text)
        return tp_fail(error, "the %s is declared twice", what);
    *late = (struct late_line){without_comment(p->rest), p->line};
    return true;
}

static bool note_halo(parser *p, tp_error *error)
{
    return note_line(p, &p->halo, "halo", error);
}

static bool note_halo_z(parser *p, tp_error *error)
{
    return note_line(p, &p->halo_z, "halo_z", error);
}

static bool note_size(parser *p, tp_error *error)
{
    return note_line(p, &p->size, "size", error);
}

static int find_size_variable(const void *shared, const char *name)
{
    const tp_filter *filter = shared;
    int param = tp_filter_find_param(filter, name);
    if (param >= 0 && (filter->params[param].low || filter->params[param].choices))
        return param;
    return strcmp(name, "s.width") == 0    ? TP_SIZE_WIDTH
           : strcmp(name, "s.height") == 0 ? TP_SIZE_HEIGHT
                                           : -1;
}

static bool read_size(tp_filter *filter, const char *text, tp_error *error)
{
    const tp_expression_syntax syntax = {',', find_size_variable, filter,
                                         "s.width, s.height and the parameters"};
    return (filter->halo_all ||
            tp_fail(error, "a kernel with a size of its own needs '//! halo all'")) &&
           tp_expression_parse(&filter->size, text, &syntax, error) &&
           (filter->size.results == 2 || tp_fail(error, "write: //! size WIDTH, HEIGHT"));
}

static bool read_derive(parser *p, tp_error *error)
{
    tp_filter *filter = p->filter;
    tp_named_text line = {.name = next_word(p)};
    line.text = p->rest;
    if (!*line.text)
        return tp_fail(error, "write: //! derive NAME STAGE [| STAGE]...");
    if (!check_name(filter, line.name, false, error) || !count_image(p, error))
        return false;
    filter->derived[filter->derived_count++] = line;
    return true;
}

static bool read_percentile(parser *p, tp_error *error)
{
    tp_filter *filter = p->filter;
    tp_named_text line = {.name = next_word(p)};
    line.text = next_word(p);
    line.text += *line.text == '$';
    if (!*line.text)
        return tp_fail(error, "write: //! percentile NAME P, where P is a number or a parameter");
    if (filter->percentile_count == TP_MAX_PERCENTILES)
        return tp_fail(error, "more than %d percentiles", TP_MAX_PERCENTILES);
    if (!check_name(NULL, line.name, true, error) ||
        !check_unique(filter->percentiles, filter->percentile_count, line.name, error))
        return false;
    p->percentile_lines[filter->percentile_count] = p->line;
    filter->percentiles[filter->percentile_count++] = line;
    return true;
}

static bool check_percentile(const tp_filter *filter, const char *text, tp_error *error)
{
    int param = tp_filter_find_param(filter, text);
    double number;
    return (param >= 0 && filter->params[param].low) ||
           (tp_parse_number(text, &number) && number >= 0 && number <= 100) ||
           tp_fail(error, "a percentile is a number from 0 to 100 or a parameter, not '%s'", text);
}

static bool read_measure(parser *p, tp_error *error)
{
    (void)error;
    return p->filter->measures = true;
}

static bool read_bands(parser *p, tp_error *error)
{
    (void)error;
    return p->filter->reads_bands = p->filter->rescales = true;
}

static unsigned read_facts(const char *text)
{
    return (strstr(text, "grey") ? TP_GREY : 0) | (strstr(text, "opaque") ? TP_OPAQUE : 0) |
           (strstr(text, "finite") ? TP_FINITE : 0);
}

/* Reads one of the lines that end in names of earlier parameters. */
static bool read_qualifier(parser *p, const char *word, tp_error *error)
{
    tp_filter *filter = p->filter;
    bool along = strcmp(word, "along") == 0, excludes = strcmp(word, "excludes") == 0;
    const char *subject = along || excludes ? next_word(p) : "";
    int excluding = excludes ? tp_filter_find_param(filter, subject) : 0;
    double extent = 0;
    if (along && !tp_parse_number(next_word(p), &extent))
        return tp_fail(error, "write: //! along x|y EXTENT NAME...");
    while (*p->rest) {
        int index = tp_filter_find_param(filter, next_word(p));
        if (index < 0 || excluding < 0)
            return tp_fail(error, "no such parameter");
        tp_param *param = &filter->params[index];
        if (along) {
            param->axis = *subject == 'x' ? TP_AXIS_X : TP_AXIS_Y;
            param->extent = extent;
        } else if (strcmp(word, "percent") == 0) {
            param->takes_percent = true;
        } else if (excludes) {
            param->excludes |= (uint64_t)1 << excluding;
            filter->params[excluding].excludes |= (uint64_t)1 << index;
        } else {
            param->preset = NULL;
            param->required = strcmp(word, "required") == 0;
        }
    }
    return true;
}

/* The lines that only built-in filters have. Tests load every one, so these check little. */
static bool read_built_in_line(parser *p, const char *word, tp_error *error)
{
    tp_filter *filter = p->filter;
    bool is_path = strcmp(word, "path") == 0, is_rest = strcmp(word, "rest") == 0;
    if (strcmp(word, "placed") == 0)
        return add_image(p, TP_IMAGE_PLACED, error);
    if (strcmp(word, "gravity") == 0) {
        tp_param param = {TP_PARAM_CHOICE, "gravity", .preset = next_word(p),
                          .choices = "northwest|north|northeast|west|centre|east|southwest|south|"
                                     "southeast"};
        return add_param(p, param, error);
    }
    if (is_path || is_rest || strcmp(word, "text") == 0) {
        tp_param param = {TP_PARAM_TEXT, next_word(p), .required = true, .names_file = is_path,
                          .takes_rest = is_rest};
        return add_param(p, param, error);
    }
    if (strcmp(word, "required") == 0 || strcmp(word, "optional") == 0 ||
        strcmp(word, "along") == 0 || strcmp(word, "excludes") == 0 || strcmp(word, "percent") == 0)
        return read_qualifier(p, word, error);
    if (strcmp(word, "uses") == 0) {
        while (*p->rest && filter->lib_count < TP_MAX_LIBS)
            filter->libs[filter->lib_count++] = next_word(p);
    } else if (strcmp(word, "keeps") == 0) {
        filter->keeps = read_facts(p->rest);
    } else if (strcmp(word, "makes") == 0) {
        filter->makes = read_facts(p->rest);
    } else if (strcmp(word, "sides") == 0) {
        filter->takes_sides = true;
    } else if (strcmp(word, "costly") == 0) {
        filter->costly = true;
    } else if (strcmp(word, "rescales") == 0) {
        filter->rescales = true;
    } else if (strcmp(word, "stretches") == 0) {
        filter->stretches = true;
    } else if (strcmp(word, "example") == 0) {
        filter->example = p->rest;
    } else {
        return tp_fail(error, "unknown word '%s'", word);
    }
    return true;
}

static bool read_line(parser *p, tp_error *error)
{
    static const struct {
        const char *word;
        bool (*read)(parser *p, tp_error *error);
    } lines[] = {
        {"about", read_about},   {"param", read_param},     {"halo", note_halo},
        {"image", read_image},   {"choice", read_choice},   {"texture", read_texture},
        {"derive", read_derive}, {"measure", read_measure}, {"percentile", read_percentile},
        {"bands", read_bands},   {"size", note_size},       {"halo_z", note_halo_z}};
    tp_hint hint = {.typed = next_word(p)};
    if (!*hint.typed)
        return true;
    for (int i = 0; i < TP_COUNT(lines); i++) {
        if (strcmp(hint.typed, lines[i].word) == 0)
            return lines[i].read(p, error);
        tp_hint_add(&hint, lines[i].word);
    }
    return p->filter->built_in ? read_built_in_line(p, hint.typed, error)
                               : tp_hint_fail(&hint, "//! word", error);
}

static bool read_lines(parser *p, tp_error *error)
{
    tp_filter *filter = p->filter;
    const char *counted = filter->code;
    for (tp_token token = tp_first_token(filter->code); token.length;
         token = tp_next_token(token)) {
        if (!token.starts_line || strncmp(token.text, "//!", 3) != 0)
            continue;
        for (; counted < token.text; counted++)
            p->line += *counted == '\n';
        char *line = filter->words + (token.text - filter->code);
        line[strcspn(line, "\n")] = '\0';
        p->rest = tp_trim_blanks(line + 3);
        if (!read_line(p, error))
            return false;
    }
    for (int i = 0; i < filter->percentile_count; i++) {
        p->line = p->percentile_lines[i];
        if (!check_percentile(filter, filter->percentiles[i].text, error))
            return false;
    }
    p->line = p->halo.line;
    filter->halo_all = p->halo.text && strcmp(p->halo.text, "all") == 0;
    if (!filter->halo_all && !tp_read_halo(filter, p->halo.text, &filter->halo, error))
        return false;
    p->line = p->halo_z.line;
    if (!tp_read_halo(filter, p->halo_z.text, &filter->halo_z, error))
        return false;
    p->line = p->size.line;
    return !p->size.text || read_size(filter, p->size.text, error);
}

bool tp_read_directives(tp_filter *filter, tp_error *error)
{
    filter->words = strdup(filter->code);
    if (!filter->words)
        return tp_no_memory(error);
    parser p = {.filter = filter, .line = 1};
    bool ok = read_lines(&p, error);
    filter->about = p.about.data;
    if (!ok && error) {
        error->status = TP_FAILED; /* the file is at fault, not the command line */
        tp_error_prefix(error, "%s:%d", filter->name, p.line);
    }
    return ok;
}
