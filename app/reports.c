#include "app/reports.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool add_file(app_reports *reports, struct app_report_file file, tp_error *error)
{
    bool to_stdout = tp_is_standard_output(file.path);
    if (to_stdout && reports->takes_stdout)
        return tp_misuse(error, "%s: a report needs a place of its own", file.path);
    reports->takes_stdout |= to_stdout;
    reports->files[reports->count++] = file;
    return true;
}

static bool add_trace(app_reports *reports, const char *path, tp_error *error)
{
    const char *dot = strrchr(path, '.');
    bool svg = dot && strcasecmp(dot, ".svg") == 0;
    if (!svg && !(dot && strcasecmp(dot, ".json") == 0) && !tp_is_stream(path))
        return tp_misuse(error, "--trace takes a name that ends in .json or .svg, not '%s'", path);
    struct app_report_file trace = {path, svg ? app_write_trace_svg : app_write_trace_json, NULL};
    return add_file(reports, trace, error);
}

bool app_reports_open(app_reports *reports, const app_command *command, const tp_chain *chain,
                      tp_pending_files *pending, tp_error *error)
{
    reports->takes_stdout = command->measure || tp_is_standard_output(command->output);
    struct app_report_file stats = {command->stats_json, app_write_stats_json, NULL};
    if ((stats.path && !add_file(reports, stats, error)) ||
        (command->trace && !add_trace(reports, command->trace, error)))
        return false;
    const char *paths[] = {reports->files[0].path, reports->files[1].path};
    if (!tp_check_reports(chain, command->input, command->output, &command->options, paths,
                          reports->count, error))
        return false;
    for (int i = 0; i < reports->count; i++) {
        reports->files[i].output = tp_output_open(paths[i], pending, error);
        if (!reports->files[i].output)
            return tp_fail_in(error, "%s", paths[i]);
    }
    return true;
}

static bool write_file(const struct app_report_file *file, const app_report *report,
                       tp_error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *memory = report->timeline->incomplete ? NULL : open_memstream(&text, &size);
    if (!memory)
        return tp_no_memory(error);
    file->write(memory, report);
    bool whole = !ferror(memory);
    bool ok = ((fclose(memory) == 0 && whole) || tp_no_memory(error)) &&
              tp_output_write(file->output, text, size, error) &&
              tp_output_commit(file->output, error);
    free(text);
    return ok;
}

bool app_reports_write(app_reports *reports, const app_report *report, tp_error *error)
{
    for (int i = 0; i < reports->count; i++) {
        if (!write_file(&reports->files[i], report, error))
            return tp_fail_in(error, "%s", reports->files[i].path);
    }
    return true;
}

void app_reports_close(app_reports *reports)
{
    while (reports->count > 0)
        tp_output_close(reports->files[--reports->count].output);
}
