#include "app/measure.h"

#include "app/escape.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>

#define COLUMN(name, field)                                                                        \
    {                                                                                              \
        name, offsetof(tp_channel_statistics, field)                                               \
    }

static const struct {
    const char *name;
    size_t offset;
} columns[] = {COLUMN("min", minimum),   COLUMN("max", maximum),   COLUMN("mean", mean),
               COLUMN("stddev", stddev), COLUMN("median", median), COLUMN("p0.1", p0_1),
               COLUMN("p1", p1),         COLUMN("p99", p99),       COLUMN("p99.9", p99_9)};

static double value_of(const tp_channel_statistics *channel, int column)
{
    return *(const double *)((const char *)channel + columns[column].offset);
}

/* NaN and the infinities have no form in JSON. */
static void print_json(const tp_measurement *measurement)
{
    fputs("{\"path\": ", stdout);
    app_put_json(stdout, measurement->path);
    fputs(", \"channels\": [", stdout);
    for (int c = 0; c < measurement->channel_count; c++) {
        printf("%s{\"count\": %" PRIu64, c ? ", " : "", measurement->channels[c].count);
        for (int i = 0; i < TP_COUNT(columns); i++) {
            double value = value_of(&measurement->channels[c], i);
            printf(", \"%s\": %s", columns[i].name,
                   isfinite(value) ? tp_number_text(value).text : "null");
        }
        putchar('}');
    }
    puts("]}");
}

static void print_table(const tp_measurement *measurement)
{
    app_put_plain(stdout, measurement->path);
    printf("\n%7s %11s", "channel", "count");
    for (int i = 0; i < TP_COUNT(columns); i++)
        printf(" %11s", columns[i].name);
    for (int c = 0; c < measurement->channel_count; c++) {
        printf("\n%7d %11" PRIu64, c + 1, measurement->channels[c].count);
        for (int i = 0; i < TP_COUNT(columns); i++) {
            double value = value_of(&measurement->channels[c], i);
            printf(" %11.6g", isnan(value) ? NAN : value); /* which has no sign */
        }
    }
    putchar('\n');
}

void app_print_measurement(const tp_measurement *measurement, bool as_json)
{
    (as_json ? print_json : print_table)(measurement);
}
