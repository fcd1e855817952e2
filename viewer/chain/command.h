/* Where the result is saved, and the command line that makes it again. */
#ifndef TP_VIEWER_CHAIN_COMMAND_H
#define TP_VIEWER_CHAIN_COMMAND_H

#include "viewer/chain/stages.h"
#include "viewer/viewer.h"

/* True for "-", a FIFO or a device, which can be read or written only once. */
bool view_is_pipe(const char *path);

/* True if the job is told to write OpenEXR, whose samples are linear light. */
bool view_writes_light(const viewer_args *args);

/* Appends OUT or, if there is none to write again, an unused name beside IN. A store is one image
 * in a folder. */
void view_choose_target(const viewer_args *args, bool is_sequence, bool is_store, tp_text *target);

/* Appends the command, quoted for a POSIX shell. */
void view_write_command(const viewer_args *args, const tp_text *stages, const char *target,
                        tp_text *command);

#endif
