#include "app/lists.h"

#include "app/escape.h"
#include "app/timeline.h"

#include <string.h>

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

static void print_problem(void *user, const char *message)
{
    (void)user;
    fputs("Note: ", stdout);
    app_put_plain(stdout, message);
    putchar('\n');
}

bool app_list_devices(tp_error *error)
{
    return tp_list_devices(print_device, NULL, error) &&
           tp_list_device_problems(print_problem, NULL, error);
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
    printf(strchr(filter->example, ' ') ? "    Example: -f '%s'\n\n" : "    Example: -f %s\n\n",
           filter->example);
}

bool app_list_filters(tp_error *error)
{
    return tp_list_filters(print_filter, NULL, error);
}
