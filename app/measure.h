/* --measure, on standard output. */
#ifndef TP_APP_MEASURE_H
#define TP_APP_MEASURE_H

#include "base/common.h"

void app_print_measurement(const tp_measurement *measurement, bool as_json);

#endif
