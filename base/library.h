/* Loading a shared library on first use, so that jobs that do not need it start no slower.
 *
 * One list of functions makes both a struct of typed pointers and their names:
 *
 *     #define ZLIB_FUNCTIONS(F) F(inflate) F(inflateEnd)
 *     struct { ZLIB_FUNCTIONS(TP_LIBRARY_POINTER) } z;
 *     tp_library_load("libz.so.1", "zlib1g", ZLIB_FUNCTIONS(TP_LIBRARY_NAME), &z, error);
 */
#ifndef TP_BASE_LIBRARY_H
#define TP_BASE_LIBRARY_H

#include "base/common.h"

#define TP_LIBRARY_POINTER(name) __typeof__(name) *(name);
#define TP_LIBRARY_NAME(name) #name "\0"

/* The digits of a version macro, for the name of the file that matches the headers. */
#define TP_LIBRARY_DIGITS(number) TP_LIBRARY_QUOTE(number)
#define TP_LIBRARY_QUOTE(text) #text

/* Fills `functions` with a pointer for each of `names`, which end at an empty one. `file` is the
 * name on Linux, and an error tells the user to install `package` for that `purpose`. The library
 * stays loaded until the process ends, so later calls are cheap and nothing needs closing. Any
 * thread may call it. */
bool tp_library_load_for(const char *purpose, const char *file, const char *package,
                         const char *names, void *functions, tp_error *error);

static inline bool tp_library_load(const char *file, const char *package, const char *names,
                                   void *functions, tp_error *error)
{
    return tp_library_load_for("this format", file, package, names, functions, error);
}

#endif
