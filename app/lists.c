#include "app/lists.h"

#include "app/escape.h"
#include "app/timeline.h"

#include <inttypes.h>
#include <string.h>

/* A list in JSON is an array with an object on each line. */
static void begin_object(int *count, const char *name)
{
    fputs((*count)++ ? ",\n{\"name\": " : "[\n{\"name\": ", stdout);
    app_put_json(stdout, name);
}

static void put_member(const char *key, const char *text)
{
    printf(", \"%s\": ", key);
    app_put_json(stdout, text);
}

static bool end_array(int count)
{
    puts(count ? "\n]" : "[]");
    return true;
}

static void print_device_json(void *count, const tp_device_info *device, bool preferred)
{
    begin_object(count, device->name);
    put_member("type", app_device_type(device));
    put_member("platform", device->platform);
    put_member("driver", device->driver);
    printf(", \"index\": %d, \"auto\": %s, \"compute_units\": %d, \"memory\": %" PRIu64
           ", \"shares_memory\": %s}",
           device->index, preferred ? "true" : "false", device->compute_units, device->memory,
           device->shares_memory ? "true" : "false");
}

static void print_device(void *user, const tp_device_info *device, bool preferred)
{
    (void)user;
    printf("%d  %-5s ", device->index, app_device_type(device));
    app_put_plain(stdout, device->name);
    printf("%s\n         ", preferred ? "  (auto)" : "");
    app_put_plain(stdout, device->platform);
    fputs(", driver ", stdout);
    app_put_plain(stdout, device->driver);
    printf(", %d compute units, %.1f GiB%s\n", device->compute_units,
           (double)device->memory / (1 << 30),
           device->shares_memory ? " shared with the host" : "");
}

static void print_problem(void *file, const char *message)
{
    fputs("Note: ", file);
    app_put_plain(file, message);
    fputc('\n', file);
}

bool app_list_devices(bool json, tp_error *error)
{
    int count = 0;
    return tp_list_devices(json ? print_device_json : print_device, &count, error) &&
           (!json || end_array(count)) &&
           tp_list_device_problems(print_problem, json ? stderr : stdout, error);
}

static void print_wrapped(const char *text)
{
    const size_t width = 84;
    while (*text) {
        size_t length = strnlen(text, width + 1);
        if (length > width) {
            do
                length--;
            while (length > 1 && text[length] != ' ');
        }
        printf("    %.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void print_filter(void *user, const tp_filter_info *filter)
{
    (void)user;
    puts(filter->usage);
    print_wrapped(filter->about);
    for (int i = 0; i < filter->argument_count; i++) {
        const struct tp_argument_info *argument = &filter->arguments[i];
        printf("      %s (%s; %s)  %s\n", argument->name, argument->accepts, argument->preset,
               argument->help);
    }
    printf(strpbrk(filter->example, " ;*(") ? "    Example: -f '%s'\n\n" : "    Example: -f %s\n\n",
           filter->example);
}

static void print_filter_json(void *count, const tp_filter_info *filter)
{
    begin_object(count, filter->name);
    put_member("usage", filter->usage);
    put_member("about", filter->about);
    put_member("example", filter->example);
    fputs(", \"arguments\": [", stdout);
    for (int i = 0; i < filter->argument_count; i++) {
        const struct tp_argument_info *argument = &filter->arguments[i];
        fputs(i ? ", {\"name\": " : "{\"name\": ", stdout);
        app_put_json(stdout, argument->name);
        put_member("accepts", argument->accepts);
        put_member("default", argument->preset);
        put_member("help", argument->help);
        putchar('}');
    }
    fputs("]}", stdout);
}

bool app_list_filters(bool json, tp_error *error)
{
    int count = 0;
    return tp_list_filters(json ? print_filter_json : print_filter, &count, error) &&
           (!json || end_array(count));
}
