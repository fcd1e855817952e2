#include "app/options.h"

#include "app/option_table.h"
#include "app/values.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool read_choice(const app_option *o, const char *text, int *value, tp_error *error)
{
    char words[64], *rest = words;
    snprintf(words, sizeof words, "%s", o->value);
    tp_hint hint = {.typed = text};
    for (*value = o->first; rest; ++*value) {
        const char *word = strsep(&rest, "|");
        if (strcasecmp(word, text) == 0)
            return true;
        tp_hint_add(&hint, word);
    }
    tp_hint_fail(&hint, "value", error);
    return tp_fail_in(error, "%s", o->name);
}

static bool add_word(const char ***words, size_t *count, const char *word, tp_error *error)
{
    const char **grown = tp_grow(*words, *count, sizeof *grown, error);
    if (!grown)
        return false;
    *words = grown;
    grown[(*count)++] = word;
    return true;
}

static bool add_listed(app_list *list, const char *word, tp_error *error)
{
    list->count -= list->count > 0;
    return add_word(&list->words, &list->count, word, error) &&
           add_word(&list->words, &list->count, NULL, error);
}

static bool add_stage(app_command *command, const char *text, tp_error *error)
{
    return add_word(&command->stages, &command->stage_count, text, error);
}

/* Notes an option for the command that the window prints, unless it is about this run alone. */
static bool note_flag(app_command *command, const app_option *o, const char *value, tp_error *error)
{
    size_t options_at = offsetof(app_command, options);
    bool lasts = o->kind == APP_OTHER || o->kind == APP_LISTED ||
                 o->field == offsetof(app_command, device) ||
                 (o->field >= options_at && o->field < options_at + sizeof command->options);
    return !lasts || (add_word(&command->flags, &command->flag_count, o->name, error) &&
                      (!value || add_word(&command->flags, &command->flag_count, value, error)));
}

static bool set_value(app_command *command, const app_option *o, const char *text, tp_error *error)
{
    void *field = (char *)command + o->field;
    switch (o->kind) {
    case APP_CHOICE:
        return read_choice(o, text, field, error);
    case APP_COUNT:
        return app_read_count(o->name, text, field, error);
    case APP_SIZE:
        return app_read_size(o->name, text, field, error);
    case APP_STAGE:
        return add_stage(command, text, error);
    case APP_LISTED:
        return add_listed(field, text, error);
    case APP_OTHER:
        return o->read(text, &command->options, error);
    default:
        *(const char **)field = text;
        return true;
    }
}

/* *value becomes what the word holds beyond the name, or NULL. */
static const app_option *find_option(const char *word, const char **value, tp_error *error)
{
    char name[64];
    size_t length = strcspn(word, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, word);
    *value = word[length] ? word + length + 1 : NULL;
    tp_hint hint = {.typed = name};
    for (const app_option *o = app_options; o->kind != APP_END; o++) {
        if (o->kind == APP_HEADING)
            continue;
        if (strcmp(o->name, name) == 0)
            return o;
        if (word[1] == o->letter && (o->value || !word[2]) && strcmp(o->name + 1, name) != 0) {
            *value = word[2] ? word + 2 + (word[2] == '=') : NULL;
            return o;
        }
        tp_hint_add(&hint, o->name);
    }
    tp_hint_fail(&hint, "option", error);
    return NULL;
}

/* Takes the option at (*words)[0], and its value. */
static bool read_option(app_command *command, char ***words, tp_error *error)
{
    const char *value;
    const app_option *o = find_option(**words, &value, error);
    if (!o)
        return false;
    if (o->value) {
        if (!value && (*words)[1])
            value = *++*words;
        return value && *value
                   ? set_value(command, o, value, error) && note_flag(command, o, value, error)
                   : tp_misuse(error, "%s needs a value: %s", o->name, o->value);
    }
    if (o->kind == APP_ACTION)
        command->action = (app_action)o->first;
    else
        *(bool *)((char *)command + o->field) = true;
    return value ? tp_misuse(error, "%s takes no value", o->name)
                 : note_flag(command, o, NULL, error);
}

static bool add_path(app_command *command, const char *path, tp_error *error)
{
    if (command->output)
        return tp_misuse(error, "'%s' is a third path; give one IN and one OUT", path);
    *(command->input ? &command->output : &command->input) = path;
    return *path || tp_misuse(error, "a path is empty");
}

static bool read_keep_warm(app_command *command, tp_error *error)
{
    const char *name = command->keep_warm ? "--keep-warm" : "TILEPIPE_KEEP_WARM";
    const char *text = command->keep_warm ? command->keep_warm : getenv(name);
    if (!text || !*text)
        return true;
    if (!tp_parse_number(text, &command->warm_seconds) || command->warm_seconds < 0)
        return tp_misuse(error, "%s takes a number of seconds, such as 60, or 0; not '%s'", name,
                         text);
    if (command->keep_warm && command->warm_seconds == 0 && command->action == APP_RUN &&
        !command->input)
        command->action = APP_END_WARM;
    command->keep_warm = text;
    return true;
}

bool app_parse(app_command *command, int argc, char **argv, tp_error *error)
{
    *command = (app_command){.program = argv[0],
                             .device = getenv("TILEPIPE_DEVICE"),
                             .options.size = sizeof(tp_options)};
    bool only_paths = false;
    for (char **word = argv + 1; word < argv + argc; word++) {
        if (!only_paths && strcmp(*word, "--") == 0)
            only_paths = true;
        else if (only_paths || **word != '-' || !(*word)[1] ? !add_path(command, *word, error)
                                                            : !read_option(command, &word, error))
            return false;
    }
    command->options.settings = command->settings.words;
    command->options.before = command->before.words;
    command->options.select = command->select.words;
    for (const char *const *word = command->options.select; word && *word; word++) {
        if (command->options.has_frames && **word && strchr("ztZT", **word) && (*word)[1] == '=')
            return tp_misuse(error, "--frames counts pages, so it does not go with --select %s",
                             *word);
    }
    if (command->action == APP_INFO && (!command->input || command->output))
        return tp_misuse(error, "--info takes one IN and no OUT; quote a glob, or name its folder");
    if ((command->action == APP_RUN || command->keep_warm) && !read_keep_warm(command, error))
        return false;
    if (command->action != APP_RUN)
        return true;
    if (command->measure &&
        (command->view || (command->output && strcmp(command->output, "-") == 0)))
        return tp_misuse(error, command->view
                                    ? "--measure does not go with --view"
                                    : "--measure prints on standard output, so OUT cannot be -");
    if (command->json && !command->measure)
        return tp_misuse(
            error, "--json goes with --info, --measure, --list-devices or --list-filters; a job "
                   "reports by --stats-json");
    if (!command->output && !(command->input && (command->view || command->measure)))
        return tp_misuse(error, "give IN and OUT, as in: tilepipe in.png out.png (see --help)");
    if (command->stage_count > 0)
        return true;
    command->has_default_chain = true;
    return command->options.stack || command->measure
               ? add_stage(command, "copy", error)
               : add_stage(command, "blur", error) && add_stage(command, "sobel", error);
}

void app_command_free(app_command *command)
{
    free(command->stages);
    free(command->settings.words);
    free(command->before.words);
    free(command->select.words);
    free(command->flags);
}
