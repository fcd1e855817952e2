/* What a caller and a background process must have in common. */
#ifndef TP_APP_WARM_IDENTITY_H
#define TP_APP_WARM_IDENTITY_H

#include "base/text.h"

/* False if this process has a limit that counts what earlier jobs have used, or lacks a stream. */
bool warm_can_delegate(void);

/* A file name that stands for the build, the device choice, and all that this process has inherited
 * and cannot hand over with a job. */
tp_short_text warm_identity(const char *device);

#endif
